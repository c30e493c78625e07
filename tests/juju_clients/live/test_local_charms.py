"""The real client deploys a charm from a folder or a file, changes it, and removes it."""

import pytest
import yaml

from tests.juju_clients.sites import ROOT

RECORDING = "local-charms"
BLOG = "./tests/juju_clients/charms/blog"


@pytest.fixture
def message(session, juju):
    def message(unit="blog/0"):
        session.wait()
        units = juju.json("status")["applications"][unit.partition("/")[0]]["units"]
        return units[unit]["workload-status"]["message"]

    return message


def theme(session, text):
    (path := session.folder / "theme.txt").write_text(text)
    return f"theme={path}"


def test_deploy_a_folder_with_every_setting(session, juju, message):
    session.grigri("add-space", "inner")
    juju(
        *("deploy", BLOG, "--config", "title=first", "--trust", "--constraints", "mem=512M"),
        *("--resource", theme(session, "dark"), "--storage", "posts=2,10M", "--bind", "site=inner"),
        *("--base", "ubuntu@24.04"),
    )
    assert message() == "first dark"
    shown = juju.json("show-application", "blog")["blog"]
    assert (shown["constraints"]["mem"], shown["endpoint-bindings"]["site"]) == (512, "inner")
    assert juju("config", "blog", "trust").strip() == "true"
    assert sorted(juju.json("storage")["storage"]) == ["posts/0", "posts/1"]
    assert "already exists" in juju.refused("deploy", BLOG)


def test_deploy_a_file_and_a_charm_that_the_model_has(session, juju, message):
    session.grigri("pack", ROOT / BLOG, "--output", session.folder / "blog.charm")
    juju("deploy", session.folder / "blog.charm", "packed", "--to", "0")
    juju("deploy", "local:blog-0", "again", "--to", "0")
    assert message("packed/0") == message("again/0") == "untitled plain"
    juju("remove-application", "packed", "again", "--no-prompt")
    session.wait()


def test_config(session, juju, message):
    juju("config", "blog", "title=second", "workers=3")
    printed = juju("config", "blog")
    assert yaml.safe_load(printed)["settings"]["workers"]["value"] == 3
    juju("config", "blog", "--reset", "title,workers")
    assert message() == "untitled dark"
    juju("config", "blog", "--file", "-", stdin=printed)
    juju("config", "blog", "--file", "-", stdin="blog: {workers: 4}")
    juju("trust", "blog", "--remove")
    assert yaml.safe_load(session.observe("config", "blog"))["settings"]["workers"]["value"] == 4
    assert (message(), juju("config", "blog", "trust").strip()) == ("second dark", "false")
    assert '"colour"' in juju.refused("config", "blog", "colour=red")


def test_constraints_exposure_bindings_and_storage(session, juju):
    juju("set-constraints", "blog", "mem=1G", "cores=1")
    assert juju("constraints", "blog").split() == ["cores=1", "mem=1024M"]
    juju("expose", "blog")
    juju("expose", "blog", "--endpoints", "site,sql", "--to-cidrs", "10.0.0.0/8")
    juju("unexpose", "blog", "--endpoints", "sql")
    juju("bind", "blog", "site=alpha")
    assert "no address" in juju.refused("bind", "blog", "sql=inner")
    juju("bind", "blog", "sql=inner", "--force")
    shown = juju.json("show-application", "blog")["blog"]
    assert shown["exposed-endpoints"]["site"] == {"expose-to-cidrs": ["10.0.0.0/8"]}
    assert [end for end, space in shown["endpoint-bindings"].items() if space == "inner"] == ["sql"]
    juju("application-storage", "blog", "posts=1")
    posts = juju.json("application-storage", "blog")["posts"]
    assert (posts["Count"], posts["Size"]) == (1, 10)
    session.observe("export-bundle")
    juju("unexpose", "blog")
    juju("bind", "blog", "sql=alpha")


def test_resources(session, juju, message):
    juju("attach-resource", "blog", theme(session, "light"))
    assert message() == "second light"
    [listed] = juju.json("resources", "blog")["resources"]
    assert (listed["origin"], listed["size"], listed["username"]) == ("upload", 5, "admin")
    assert "blog/0" in juju("resources", "blog", "--details")
    assert "theme" in juju("resources", "blog/0")


def test_refresh(session, juju, message):
    juju(
        *("refresh", "blog", "--path", BLOG, "--config", "title=third", "--trust"),
        *("--resource", theme(session, "blue"), "--storage", "posts=1,20M", "--force-units"),
    )
    assert message() == "third blue"
    assert juju.json("status")["applications"]["blog"]["charm-rev"] > 0
    session.observe("config", "blog")


def test_set_application_base(juju):
    juju("set-application-base", "blog", "ubuntu@22.04")
    assert "does not support" in juju.refused("set-application-base", "blog", "ubuntu@20.04")


def test_units_and_relations(session, juju):
    juju("add-unit", "blog", "--to", "0")
    juju("deploy", "./tests/juju_clients/charms/shipper")
    juju("integrate", "shipper", "blog")
    session.wait()
    related = juju.json("show-unit", "blog/0", "--endpoint", "ring")["blog/0"]["relation-info"]
    assert related[0]["local-unit"]["data"]["name"] == "blog/0"
    assert related[0]["related-units"]["blog/1"]["data"]["name"] == "blog/1"
    assert "already exists" in juju.refused("integrate", "shipper", "blog")
    juju("remove-relation", "shipper", "blog", "--force")
    session.wait()
    assert "subordinates" not in juju.json("status")["applications"]["blog"]["units"]["blog/0"]


def test_resolved(session, juju, message):
    session.grigri("model-config", "automatically-retry-hooks=false")
    juju("config", "blog", "broken=true")
    for unit in ("blog/0", "blog/1"):
        session.grigri("wait-for", "unit", unit, "--query", 'workload-status=="error"')
    juju("config", "blog", "broken=false")
    juju("resolved", "blog/0", "--no-retry")
    juju("resolved", "--all")
    assert message() == message("blog/1") == "third blue"


def test_removal(session, juju):
    planned = juju("remove-application", "blog", "--dry-run")
    assert "will remove unit blog/1" in planned and "will remove storage posts/0" in planned
    assert "will remove unit blog/1" in juju("remove-unit", "blog/1", "--dry-run")
    assert "not found" in juju.refused("remove-unit", "blog/7", "--dry-run")
    session.grigri("model-config", "mode=requires-prompts")
    assert "aborted" in juju.refused("remove-application", "blog", stdin="n\n")
    session.observe("export-bundle")
    juju("remove-unit", "blog/1", "--destroy-storage", stdin="y\n")
    juju("remove-application", "blog", "shipper", "--force", "--no-wait", "--no-prompt")
    session.wait()
    assert not juju.json("status")["applications"]
