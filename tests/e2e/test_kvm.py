"""Real QEMU guests under emulation, on a machine of the local cloud, which has no /dev/kvm.

The tests share that host. It has no route out, and serves the image on its own loopback. Only one
guest is booted as far as its agent; the others have a blank disk.
"""

import contextlib
import hashlib
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.charm_files import write_folder
from tests.support.cli import AS_ROOT
from tests.support.disk_images import product, streams
from tests.support.kvm_image import BASE, disk_file
from tests.support.services import require
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(1200)

BLANK = "ubuntu@24.04"
SERVER = "container-image-metadata-url=http://127.0.0.1:8000"
LOGS = "tail -n 60 /var/lib/juju/agents/*/kvm/guests/*/*.log"
TRACES = """
ls /etc/systemd/system /etc/systemd/system/multi-user.target.wants /sys/class/net | grep -E 'grigri-(kvm|tap)'
systemctl list-units --all --plain --no-legend 'grigri-kvm*'
ls /var/lib/juju/agents/machine-*/kvm/guests 2>/dev/null
grep -s '^qemu-system' /proc/[0-9]*/comm
true
"""  # noqa: E501


class Host:
    def __init__(self, grigri, files):
        self.grigri = grigri
        self.id = grigri.run("add-machine").stderr.split()[-1]
        grigri.wait(self.id)
        self.shell("ip route del default; : >/etc/resolv.conf; mkdir -m 777 /srv/images")
        grigri("scp", "--", "-r", *files, f"{self.id}:/srv/images")
        self.shell(
            "systemd-run --unit images python3 -m http.server -b 127.0.0.1 -d /srv/images 8000"
        )
        eventually(lambda: self.shell("ss -Hltn sport 8000"))

    def shell(self, script):
        return self.grigri.shell(self.id, script).strip()

    def interrupt(self, script):
        """Run what ends the agent, and so the command that runs it."""
        self.grigri.run("exec", "--machine", self.id, "--", f"{AS_ROOT}{script}")

    def status(self, guest=None):
        machine = self.grigri.status()["machines"][self.id]
        return (machine["containers"][guest] if guest else machine)["juju-status"]

    def add_guest(self, *args, until, base=BLANK):
        done = self.grigri.run("add-machine", f"kvm:{self.id}", "--base", base, *args)
        assert done.returncode == 0, done.stderr
        guest = done.stderr.split()[-1]
        self.expect(guest, until)
        return guest

    def expect(self, guest, words):
        eventually(lambda: re.search(words, self.status(guest).get("message", "")), 180)

    def emulators(self):
        """The process ids of its QEMUs."""
        return re.findall(r"\d+", self.shell("grep -ls '^qemu-system' /proc/[0-9]*/comm; true"))

    def remove(self, guest):
        self.grigri("remove-machine", guest, "--force", "--no-prompt")
        self.grigri.wait(guest)


@pytest.fixture(scope="module")
def blank_files(tmp_path_factory):
    programs = ("qemu-system-x86_64", "qemu-img", "genisoimage", "mmdebstrap", "sfdisk")
    usable = all(map(shutil.which, programs)) and platform.machine() == "x86_64"
    require(usable, "an amd64 host with qemu-system-x86, qemu-utils, genisoimage and mmdebstrap")
    folder = tmp_path_factory.mktemp("images")
    blank = folder / "blank.qcow2"
    subprocess.run(["qemu-img", "create", "-qf", "qcow2", blank, "1M"], check=True)
    real = disk_file().with_name("SHA256SUMS").read_text().split()[0]
    listed = streams(
        product(BASE, {"1": (disk_file().name, real)}),
        product(BLANK, {"1": (blank.name, hashlib.sha256(blank.read_bytes()).hexdigest())}),
    )
    return list(write_folder(folder, listed).iterdir())


@pytest.fixture(scope="module")
def shared_host(blank_files, shared_model):
    return Host(shared_model, [*blank_files, disk_file()])


@pytest.fixture
def host(shared_host):
    """Each test leaves it as it was found."""
    shared_host.grigri(
        "model-config", SERVER, "kvm-emulation=true", "enable-os-refresh-update=false"
    )
    yield shared_host
    for guest in shared_host.grigri.status()["machines"][shared_host.id].get("containers", ()):
        shared_host.remove(guest)
    eventually(lambda: not shared_host.shell(TRACES))


def test_a_charm_reaches_active_in_a_guest(host, tmp_path):
    grigri, charm = host.grigri, write_shell_charm(tmp_path / "charm")
    limits = "cores=2 mem=700M root-disk=3G"
    grigri("deploy", charm, "--to", f"kvm:{host.id}", "--base", BASE, "--constraints", limits)
    done = grigri.run("wait", "--timeout", "160s")
    for _ in range(4):  # A loaded host emulates slowly, and one command may take only so long.
        done = grigri.run("wait", "--timeout", "160s") if done.returncode else done
    assert done.returncode == 0, done.stderr + host.shell(LOGS)
    unit = grigri.unit("demo/0")
    assert re.fullmatch(rf"{host.id}/kvm/\d+", unit["machine"])
    assert unit["workload-status"]["current"] == "active"
    facts = "systemd-detect-virt; nproc; cat /sys/block/vda/size; grep MemTotal /proc/meminfo"
    kind, cores, sectors, _, memory, _ = grigri.shell("demo/0", facts).split()
    assert (kind, cores, int(sectors) * 512) == ("qemu", "2", 3 << 30)
    assert 600 << 10 < int(memory) <= 700 << 10
    assert "Invalid cloud-config" not in grigri.shell("demo/0", "cat /var/log/cloud-init.log")
    # The guest itself refuses, so its address is reached.
    knock = host.shell(f"bash -c ': </dev/tcp/{unit['public-address']}/9' 2>&1; true")
    assert "Connection refused" in knock
    # Its way out ends at its host's own sockets.
    assert grigri.shell("demo/0", "bash -c ': </dev/tcp/192.0.0.2/8000' && echo out") == "out\n"
    # Stopping its service, as a host also does when it shuts down, presses the power button.
    grigri("stop-machine", unit["machine"], "--no-wait")
    eventually(lambda: host.status(unit["machine"])["current"] == "stopped", 300)
    assert "Power down" in host.shell(LOGS) and not host.emulators()
    assert not host.shell("ls /etc/systemd/system/*.wants | grep grigri-kvm-guest; true")
    grigri("start-machine", unit["machine"], "--no-wait")
    eventually(host.emulators)
    grigri("stop-machine", unit["machine"], "--force")
    assert not host.emulators()


def test_without_kvm_the_guest_fails_until_emulation_is_allowed(host):
    host.grigri("model-config", "kvm-emulation=false")
    guest = host.add_guest(until="no usable /dev/kvm.*kvm-emulation=true")
    assert (host.status(guest)["current"], host.status()["current"]) == ("error", "started")
    assert not host.shell(TRACES)
    host.grigri("model-config", "kvm-emulation=true")
    host.grigri("retry-provisioning", guest)
    host.expect(guest, "booting")
    assert len(host.emulators()) == 1
    # The host's base stands in for a sandbox's, but not for a guest's.
    base = host.grigri.status()["machines"][host.id]["containers"][guest]["base"]
    assert f"{base['name']}@{base['channel']}" == BLANK


def test_a_guest_that_qemu_refuses_fails_in_its_words(host):
    guest = host.add_guest("--constraints", "cores=99999", until="cannot start the guest: qemu")
    assert host.status(guest)["current"] == "error"
    assert not host.shell(TRACES)


def test_a_guest_outlives_its_agent_and_its_sibling(host):
    host.add_guest(until="booting")
    [first] = host.emulators()
    sibling = host.add_guest(until="preparing|creating|booting")
    agent = f"jujud-machine-{host.id}"
    host.interrupt(f"systemctl kill --kill-who main --signal KILL {agent}")
    assert host.shell(f"systemctl show --value -p NRestarts {agent}") == "1"
    host.expect(sibling, "booting")
    assert (
        len(host.emulators()) == len(host.shell("ls /sys/class/net/grigri-kvm0/brif").split()) == 2
    )
    host.remove(sibling)
    assert host.emulators() == [first]


def test_a_guest_is_removed_while_its_image_is_still_awaited(host):
    host.grigri("model-config", f"{SERVER}/not-in-the-cache")
    host.shell("systemctl kill --signal STOP images")
    try:
        host.remove(host.add_guest(until="fetching the image"))
    finally:
        host.shell("systemctl kill --signal CONT images")
    assert not host.shell(TRACES)


def test_a_guest_boots_again_with_its_host_and_goes_with_it(blank_files, grigri):
    grigri("model-config", SERVER, "kvm-emulation=true")
    host = Host(grigri, blank_files)
    host.add_guest(until="booting")
    token = host.shell("ls /var/lib/juju/agents/*/kvm/guests")
    [before] = processes_naming(token)
    host.interrupt("systemctl reboot --force --force")
    eventually(lambda: before not in processes_naming(token))
    eventually(lambda: host.shell("systemctl is-active 'grigri-kvm-guest-*'; true") == "active")
    assert processes_naming(token)
    host.remove(host.id)
    assert grigri.status()["machines"] == {}
    assert not processes_naming(token)


def processes_naming(token):
    found = []
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found += [path.name] * (token.encode() in (path / "cmdline").read_bytes())
    return found
