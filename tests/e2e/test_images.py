"""Debian 13 machines beside the host's own, as root and as an ordinary user."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest

from grigri.clouds.local.programs import find_program
from tests.support.charm_files import METADATA
from tests.support.cli import Grigri
from tests.support.local_machines import HOST_BASE, INSTALL_PACKAGE
from tests.support.ordinary_user import ordinary_user
from tests.support.root_filesystems import tiny_tarball, trixie_tarball
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

WEB = Path(__file__).parents[2] / "examples/web"
RELEASE = ". /etc/os-release; echo $ID@$VERSION_ID"
READ_NOTE = "cd /srv/data; stat -c %u:%g note; cat note"


@pytest.fixture(scope="module", params=["root", "ordinary user"])
def who(request):
    require_sandboxes()
    require(os.geteuid() == 0 and find_program("newuidmap"), "root and uidmap")
    return request.param


@pytest.fixture(scope="module")
def site(who, tmp_path_factory, cache):
    """Machine 0 has the host's root. Machine 1 has an image that was added after it."""
    with contextlib.ExitStack() as stack:
        if who == "root":
            grigri = Grigri(tmp_path_factory.mktemp("home") / "data", cache)
        else:
            grigri = stack.enter_context(ordinary_user(subordinate_ids=True))
        stack.callback(grigri.kill_controllers)
        home = grigri.data.parent
        charm = shutil.copytree(WEB, home / "web") / "charmcraft.yaml"
        charm.write_text(charm.read_text().replace("ubuntu@24.04", "debian@13"))
        grigri("add-machine")
        grigri("add-image", "debian@13", shutil.copy(trixie_tarball(), home))
        grigri("deploy", charm.parent)
        grigri.wait()
        yield grigri


def test_an_ops_charm_is_active_on_its_own_base_and_python(site):
    assert site.unit("web/0")["workload-status"]["current"] == "active"
    assert site.status()["machines"]["1"]["base"] == {"name": "debian", "channel": "13"}
    assert site.shell("web/0", f"{RELEASE}; python3 -V").startswith("debian@13\nPython 3.13.")


def test_a_machine_with_the_hosts_root_runs_beside_it(site):
    address = site.unit("web/0")["public-address"]
    fetch = f"import urllib.request as r; print(r.urlopen('http://{address}:8000').read())"
    seen = site.shell("0", f'{RELEASE}; no_proxy="*" python3 -c "{fetch}"')
    assert seen.startswith(f"{HOST_BASE}\n") and "Hello from web/0" in seen


def test_the_boot_ends_with_no_failure_and_no_cloud_init_or_network_manager(site):
    script = """
        systemctl is-system-running --wait || systemctl --failed
        ls /usr/bin/cloud-init /usr/sbin/NetworkManager
        systemctl list-units --quiet --state=active 'cloud-*' 'NetworkManager*' 'systemd-networkd*'
        test ! -e /run/cloud-init
    """
    seen = site.shell("1", script).split()
    assert seen == ["running", "/usr/bin/cloud-init", "/usr/sbin/NetworkManager"]


def test_a_machine_changes_its_files_and_not_the_images(site):
    script = f"echo changed >> /usr/bin/zcat; stat -c %U:%G /etc/shadow; {INSTALL_PACKAGE}"
    assert site.shell("1", script).split() == ["root:shadow", "active"]
    assert "changed" not in (site.data / "images/debian@13/root/usr/bin/zcat").read_text()


def test_an_image_in_use_is_neither_removed_nor_replaced(site):
    (other := site.data.with_name("other.tar")).write_bytes(tiny_tarball())
    (user,) = site.json("images")["debian@13"]["machines"]
    assert user == f"local:{site.status()['machines']['1']['instance-id']}"
    assert f"in use by {user}" in site.refused("remove-image", "debian@13")
    assert f"in use by {user}" in site.refused("add-image", "debian@13", other)


def test_a_machine_keeps_its_image_and_its_volume_when_it_boots_again(site):
    storage = "storage: {data: {type: filesystem, location: /srv/data}}"
    files = {"metadata.yaml": METADATA + storage}
    charm = write_shell_charm(site.data.parent / "demo", files=files)
    site("deploy", charm, "--to", "1", "--storage", "data=local")
    site.wait()
    site.shell("demo/0", "cd /srv/data; echo kept > note; chown 4321:1234 note")

    soon = "systemd-run --on-active=1 --timer-property=AccuracySec=1ms"
    site.shell("1", f"touch /run/before; {soon} reboot")
    ask = ("exec", "--machine", "1", "--", f"test -e /run/before || ({RELEASE})")
    eventually(lambda: site.run(*ask).stdout == "debian@13\n")
    assert site.shell("demo/0", READ_NOTE) == "4321:1234\nkept\n"


def test_a_volume_moves_from_an_image_to_a_machine_with_the_hosts_root(site):
    site("remove-unit", "demo/0", "--no-prompt")
    site.wait()
    site("deploy", site.data.parent / "demo", "heir", "--to", "0", "--attach-storage", "data/0")
    site.wait()
    assert site.shell("heir/0", READ_NOTE) == "4321:1234\nkept\n"
    assert "/content " not in site.shell("1", "cat /proc/1/mountinfo")


def test_the_image_outlives_the_controller_and_can_then_be_removed(site):
    site.kill_controllers()
    assert leftovers(site.data / "controllers/local/cloud") == []
    site("remove-image", "debian@13")
    assert [path.name for path in (site.data / "images").iterdir()] == [".lock"]
