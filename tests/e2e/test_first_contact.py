"""A newcomer's first deploy by name, with stand-ins for Charmhub and Ubuntu's image server."""

import contextlib
import os
from dataclasses import replace

import pytest

from tests.support.charmhub import charmhub
from tests.support.cli import Grigri
from tests.support.image_server import image_server
from tests.support.local_machines import HOST_BASE
from tests.support.offline import offline_network
from tests.support.ordinary_user import ordinary_user
from tests.support.port_forwards import assert_forwards
from tests.support.sandboxes import require_sandboxes
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm
from tests.support.ubuntu_image import jammy_tarball, noble_tarball
from tests.support.waiting import eventually

DISPATCH = """\
#!/bin/sh
. /etc/os-release
status-set active "$ID@$VERSION_ID $(python3 -V | cut -d. -f1,2)"
"""


@pytest.fixture(scope="module")
def site():
    require_sandboxes()
    require(os.geteuid() == 0 and HOST_BASE.name != "ubuntu", "root, on a host that is not Ubuntu")
    with contextlib.ExitStack() as stack:
        network = stack.enter_context(offline_network())
        with network.entered():
            hub, images = stack.enter_context(charmhub()), stack.enter_context(image_server())
        hub.publish("store-name", 1, {"metadata.yaml": "name: db\n", "dispatch": DISPATCH})
        yield network, hub, images


def newcomer(command, site, **variables):
    network, hub, images = site
    images.key.trust_in(command.data)
    variables = {"CHARMHUB_URL": hub.url, "no_proxy": "*", **variables}
    return network.grigri(replace(command, variables=variables))


def message(grigri, unit):
    return grigri.unit(unit)["workload-status"]["message"]


def test_an_ordinary_user_deploys_by_name_and_gets_the_charms_own_base(site):
    images = site[2]
    path = images.publish("24.04", noble_tarball().read_bytes())
    images.web.faults[path] = iter([(503, {}), "cut"])
    with ordinary_user(subordinate_ids=True) as user:
        grigri = newcomer(user, site, GRIGRI_IMAGE_METADATA_URL=images.url)
        os.chown(user.data, *[user.data.parent.stat().st_uid] * 2)
        try:
            done = grigri.run("deploy", "store-name", "--verbose")
            assert done.returncode == 0 and "WARNING the charm" not in done.stderr, done.stderr
            assert "Image of ubuntu@24.04: Downloading: 100%" in done.stderr
            grigri.wait()
            assert message(grigri, "db/0") == "ubuntu@24.04 Python 3.12"
            assert grigri.status()["machines"]["0"]["base"]["channel"] == "24.04"
            assert_forwards(grigri, "db/0")
        finally:
            grigri.kill_controllers()
            del images.web.files[path]


@pytest.fixture(scope="module")
def grigri(site, tmp_path_factory, cache):
    command = newcomer(Grigri(tmp_path_factory.mktemp("data"), cache), site)
    command("bootstrap", "local", "local")
    return command


@pytest.fixture
def model(grigri, site, request):
    name = f"m{request.node.function.__code__.co_firstlineno}"
    grigri("add-model", name)
    site[2].web.asked.clear()
    yield grigri
    grigri("destroy-model", name, "--force", "--no-wait", "--no-prompt")


def is_empty(grigri):
    status = grigri.status()
    return not (status["applications"] or status["machines"] or grigri.json("images"))


def test_with_a_store_of_its_own_a_site_is_refused_a_base_that_it_lacks(model, site, tmp_path):
    charm = write_shell_charm(tmp_path / "demo")
    bundle = tmp_path / "bundle.yaml"
    bundle.write_text("default-base: ubuntu@22.04\napplications: {demo: {charm: ./demo}}\n")
    machines = tmp_path / "machines.yaml"
    machines.write_text(
        "machines: {'0': {}, '1': {base: ubuntu@22.04}}\n"
        "applications: {demo: {charm: ./demo, num_units: 2, to: ['0', '1']}}\n"
    )
    errors = [
        model.refused("deploy", charm, "--base", "ubuntu@22.04"),
        model.refused("deploy", charm, "--series", "jammy", "--force"),
        model.refused("add-machine", "lxd", "--base", "ubuntu@22.04"),
        model.refused("deploy", bundle),
        model.refused("deploy", machines),
    ]
    model("model-config", "default-base=ubuntu@22.04")
    errors += [model.refused("deploy", charm), model.refused("add-machine")]
    for error in errors:
        assert "no image of ubuntu@22.04; run 'grigri add-image ubuntu@22.04'" in error
    assert is_empty(model) and site[2].web.asked == []


def test_a_variable_substitutes_the_hosts_base_for_one_command(model, site):
    lenient = newcomer(model.command, site, GRIGRI_SUBSTITUTE_HOST_BASE="1")
    done = lenient.run("add-machine", "--base", "ubuntu@22.04")
    assert f"will run {HOST_BASE} in place of ubuntu@22.04" in done.stderr
    assert model.status()["machines"]["0"]["base"]["name"] == HOST_BASE.name
    assert "no image" in model.refused("add-machine", "--base", "ubuntu@22.04")


def test_a_bad_image_changes_nothing_and_a_dry_run_downloads_nothing(model, site):
    images = site[2]
    model("model-config", f"image-metadata-url={images.url}/releases/")
    images.web.files[images.publish("24.04", b"signed")] = b"served"
    assert "first download the image" in model.run("deploy", "store-name", "--dry-run").stderr
    assert "unknown option" in model.refused("deploy", "store-name", "--config", "no=1")
    assert images.web.asked == []
    error = model.refused("deploy", "store-name")
    assert "cannot download the image of ubuntu@24.04: the tarball's SHA-256 is" in error
    assert is_empty(model)


def test_the_controller_downloads_for_a_client_that_does_not(model, site, tmp_path):
    images = site[2]
    model("model-config", f"image-metadata-url={images.url}")
    write_shell_charm(tmp_path / "demo")
    (bundle := tmp_path / "bundle.yaml").write_text(
        "machines: {'0': {base: ubuntu@22.04}}\n"
        "applications: {demo: {charm: ./demo, num_units: 1, to: ['lxd:0']}}\n"
    )
    model("deploy", bundle)
    assert "SHA256SUMS answered HTTP 404" in model.refused("wait")

    path = images.publish("22.04", jammy_tarball().read_bytes())
    images.web.faults[path] = iter(["stall"])
    model("retry-provisioning", "0")
    eventually(lambda: "Downloading: " in str(model.status()["machines"]["0"]["machine-status"]))
    images.web.go_on.set()
    model.wait()
    assert model.shell("0", "python3 -V").startswith("Python 3.10.")


def test_a_folder_starts_on_the_host_unless_it_needs_its_bases_python(model, site, tmp_path):
    model("model-config", f"image-metadata-url={site[2].url}")
    charm = write_shell_charm(tmp_path / "demo")
    with (charm / "metadata.yaml").open("a") as metadata:
        metadata.write("\nseries: [noble]\n")
    planned = model.run("deploy", charm, "--dry-run").stderr
    assert f"will run {HOST_BASE}; for its own base, add --base ubuntu@24.04" in planned
    (charm / "pyproject.toml").write_text(
        '[project]\nname = "demo"\nrequires-python = "==3.12.*"\n'
    )
    planned = model.run("deploy", charm, "--dry-run").stderr
    assert "first download the image of ubuntu@24.04" in planned
