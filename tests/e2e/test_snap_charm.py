"""A charm with a strict snap on the stand-ins for Ubuntu, with real snapd and no route out."""

from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from tests.support import snaps
from tests.support.cli import Grigri
from tests.support.jubilant_juju import ops_charm, vendor
from tests.support.offline import offline_network
from tests.support.sandboxes import require_sandboxes
from tests.support.ubuntu_image import jammy_tarball, noble_tarball
from tests.support.waiting import eventually

METADATA = """
name: snapped
resources:
  snapd: {type: file, filename: snapd.snap}
  base: {type: file, filename: base.snap}
  web: {type: file, filename: web.snap}
config:
  options:
    greeting: {type: string, default: hello}
    port: {type: string, default: "8080"}
"""
# snapd takes a snap from a store only with Canonical's signature, so these are resources.
SOURCE = """
    import ops
    from charmlibs import snap

    class Snapped(ops.CharmBase):
        def __init__(self, framework):
            super().__init__(framework)
            framework.observe(self.on.install, self.install)
            framework.observe(self.on.config_changed, self.configure)

        def install(self, _):
            for name in ("snapd", "base", "web"):
                installed = snap.install_local(self.model.resources.fetch(name), dangerous=True)
            installed.hold()

        def configure(self, _):
            web = snap.SnapCache()["web-strict"]
            try:
                web.set(dict(self.config))
            except snap.SnapError:
                self.unit.status = ops.BlockedStatus("the snap refuses its config")
                return
            web.start(["web"], enable=True)
            web.restart(["web"])
            self.unit.status = ops.ActiveStatus(f"serving on {web.get('port')}")

    ops.main(Snapped)
"""


@pytest.fixture(scope="module")
def network():
    require_sandboxes()
    with offline_network() as network:
        yield network


@pytest.fixture(scope="module")
def site(network, tmp_path_factory, cache):
    folder = tmp_path_factory.mktemp("ubuntu")
    charm = ops_charm(folder / "charm", METADATA, SOURCE)
    vendor(charm / "lib", "charmlibs-snap")
    files = {"snapd": snaps.snapd_snap, "base": snaps.base_snap, "web": snaps.web_snap}
    resources = [f"--resource={name}={make(folder)}" for name, make in files.items()]
    grigri = network.grigri(Grigri(folder / "data", cache))
    grigri("add-image", "ubuntu@24.04", noble_tarball())
    grigri("deploy", charm, "--base", "ubuntu@24.04", *resources)
    grigri.wait()
    return grigri


def served(network, site, port):
    url = f"http://{site.unit('snapped/0')['public-address']}:{port}"

    def page():
        try:
            with network.entered(), build_opener(ProxyHandler({})).open(url) as reply:
                return reply.read().decode()
        except OSError:
            return None

    return eventually(page)


def workload(site):
    status = site.unit("snapped/0")["workload-status"]
    return status["current"], status["message"]


def test_the_charm_installs_a_strict_snap_and_serves_from_it(network, site):
    assert workload(site) == ("active", "serving on 8080")
    assert served(network, site, 8080) == "hello\n"
    described = yaml.safe_load(site.shell("0", "snap info --verbose web-strict"))
    assert described["notes"]["confinement"] == "strict"
    confined = site.shell("0", "snap run web-strict.run grep Seccomp: /proc/self/status")
    assert confined.split() == ["Seccomp:", "2"]


def test_the_charms_config_reaches_the_snap_whose_hook_refuses_a_bad_value(network, site):
    site("config", "snapped", "port=eighty")
    site.wait()
    assert workload(site) == ("blocked", "the snap refuses its config")
    assert "port must be a number" in site.shell("0", "snap tasks --last=configure-snap")

    site("config", "snapped", "port=8081", "greeting=good day")
    site.wait()
    assert workload(site) == ("active", "serving on 8081")
    assert served(network, site, 8081) == "good day\n"


def test_each_image_has_ubuntus_codename_and_python_and_debians_programs_work(site):
    site("add-image", "ubuntu@22.04", jammy_tarball())
    site("add-machine", "--base", "ubuntu@22.04")
    site.wait()
    script = """
        lsb_release -cs
        python3 -c 'import ctypes, sqlite3, ssl, sys, yaml; print("%d.%d" % sys.version_info[:2])'
        python3 -c 'import distutils.version' && cloud-init --version > /dev/null && echo works
    """
    assert site.shell("0", script).split() == ["noble", "3.12", "works"]
    assert site.shell("1", script).split() == ["jammy", "3.10", "works"]
