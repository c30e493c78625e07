"""The real client deploys, compares and exports bundles."""

import yaml

RECORDING = "bundles"
SITE, OVERLAY = (f"./tests/juju_clients/bundles/{name}.yaml" for name in ("site", "overlay"))


def messages(session, juju):
    session.wait()
    applications = juju.json("status")["applications"].values()
    return {
        name: (unit["machine"], unit["workload-status"]["message"])
        for each in applications
        for name, unit in each.get("units", {}).items()
    }


def test_a_dry_run_changes_nothing(juju):
    assert "add unit blog/0 to new machine 0" in juju("deploy", SITE, "--trust", "--dry-run")
    assert not juju.json("status")["applications"]


def test_deploy_a_local_bundle(session, juju):
    juju("deploy", SITE, "--trust", "--storage", "blog:posts=1,10M")
    assert messages(session, juju) == {
        "blog/0": ("0", "bundled dark"),
        "blog/1": ("1", "bundled dark"),
        "db/0": ("1", "r2 seed2"),
    }
    blog = yaml.safe_load(juju("export-bundle"))["applications"]["blog"]
    assert (blog["charm"], blog["trust"], blog["expose"]) == ("local:blog-0", True, True)
    assert "rack: r1" in session.observe("export-bundle")
    _, again = juju("deploy", SITE, "--trust").splitlines()
    assert again.startswith("- expose")  # The client repeats that with Juju's controller too.


def test_an_overlay_is_compared_and_applied(session, juju):
    found = yaml.safe_load(juju("diff-bundle", SITE, "--overlay", OVERLAY, "--annotations"))
    title = found["applications"]["blog"]["options"]["title"]
    assert title == {"bundle": "overlaid", "model": "bundled"}
    juju("deploy", SITE, "--overlay", OVERLAY, "--trust", "--force")  # for another channel
    assert messages(session, juju)["db/0"] == ("1", "r5 seed3")
    assert "shared:" in session.observe("export-bundle")


def test_the_export_is_compared_with_the_model(session, juju):
    exported = session.folder / "exported.yaml"
    juju("export-bundle", "--filename", exported, "--include-charm-defaults", "--include-series")
    local = {"revision": {"bundle": -1, "model": 0}}  # The client does not read that from a URL.
    found = yaml.safe_load(juju("diff-bundle", exported))
    assert found["applications"] == {"blog": local, "shipper": local} and "relations" not in found


def test_deploy_a_bundle_from_the_store(session, juju):
    assert "add unit" not in juju("deploy", "shop", "--dry-run")
    juju("deploy", "shop", "--map-machines", "existing")
    assert juju.json("status")["applications"]["till"]["charm-channel"] == "14/edge"
    assert juju.json("resources", "till")["resources"][0]["revision"] == "1"
    assert "missing: bundle" in juju("diff-bundle", "shop")
