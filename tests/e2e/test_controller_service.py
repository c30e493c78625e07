"""The systemd service of a local controller, on a host that boots a real systemd and reboots."""

import pytest

from tests.support.systemd_host import USER, systemd_host
from tests.support.waiting import eventually

# Each character that systemd would take for something else.
FOLDER = """my %h $HOME "data" \\n;'"""
# A user's machines are overlays of the host's /srv, and their disks are then inside it.
PLACES = {"root": "/home/root", USER: f"/srv/{USER}"}
# It writes a line if its own systemd stops it, and nothing else has signalled it a moment later.
WITNESS = """
printf '%s\\n' '[Service]' 'ExecStart=/bin/sleep infinity' \\
    'ExecStop=/bin/sh -c "sleep 1; kill $MAINPID && echo clean >> /var/lib/stops"' \\
    > /run/systemd/system/witness.service
systemctl start witness
"""
BOOT = "cat /proc/sys/kernel/random/boot_id"


class Owner:
    def __init__(self, host, user):
        self.grigri = host.grigri(f"{PLACES[user]}/{FOLDER}", user)
        self.shell = lambda script: host.shell(script, user)
        self.scope = "--system" if user == "root" else "--user"
        self.folder = "/etc/systemd/system" if user == "root" else "~/.config/systemd/user"

    def files(self):
        return self.shell(f"find {self.folder} -path '*grigri*'").split()

    def systemctl(self, words):
        unit = f"$(cd {self.folder}; echo grigri-controller-*)"
        return self.shell(f"systemctl {self.scope} {words} {unit}")

    def pid(self):
        return int(self.systemctl("show --value --property=MainPID"))

    def on_machine(self, script):
        return self.grigri.shell("0", script).strip()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    with systemd_host(tmp_path_factory.mktemp("host")) as made:
        yield made


def test_it_outlasts_restarts_and_a_reboot_for_root_and_for_a_user(host):
    root, user = owners = [Owner(host, name) for name in ("root", USER)]
    root.grigri("bootstrap", "--enable-service", "--add-model", "main")
    root.grigri("add-machine")
    host.shell("systemctl mask polkit")  # which is what lets users turn lingering on
    refusal = user.grigri.refused("bootstrap", "--enable-service")
    assert f"sudo loginctl enable-linger {USER}" in refusal
    assert "no controllers registered" in user.grigri.refused("controllers")
    host.shell(f"loginctl enable-linger {USER}")
    user.grigri("add-machine")
    user.grigri.wait()  # It boots from a login session, so it and its network are in scopes.
    assert len(user.shell("systemctl --user list-units -q 'grigri-*.scope'").splitlines()) == 4
    user.grigri("start-controller", "--enable-service")
    for owner in owners:
        verify = f"systemd-analyze {owner.scope} verify {owner.folder}/grigri-*.service 2>&1"
        assert owner.shell(verify) == ""
        owner.grigri.wait()
        owner.on_machine(WITNESS)

    boot, first = root.on_machine(BOOT), root.pid()
    root.systemctl("restart")
    root.grigri("upgrade-controller")
    host.shell(f"kill -9 {(killed := root.pid())}")
    eventually(lambda: root.pid() not in (0, first, killed))
    assert (root.on_machine(BOOT), root.grigri.controller_pid()) == (boot, root.pid())

    host.reboot()
    for owner in owners:
        assert eventually(owner.pid) == owner.grigri.controller_pid()
        assert owner.on_machine("cat /var/lib/stops") == "clean"

    boot = user.on_machine(BOOT)
    user.grigri("start-controller", "--disable-service")
    assert (user.files(), user.on_machine(BOOT)) == ([], boot)

    root.grigri("stop-controller")
    root.systemctl("start")
    assert root.pid() == 0 and "is stopped" in root.grigri.refused("status")
    root.grigri("stop-controller", "--disable-service")
    assert root.files() == [] and "is stopped" in root.grigri.refused("status")

    root.grigri("start-controller", "--enable-service")
    root.grigri("stop-controller")
    root.grigri("destroy-controller", "local", "--no-prompt", "--destroy-all-models")
    assert root.files() == [] and host.shell("systemctl list-units --all -q 'grigri*'") == ""
