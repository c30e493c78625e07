"""As root, a machine on the host's root sees no more of the host than an ordinary user does."""

import hashlib
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from grigri.clouds.local import sandbox
from grigri.clouds.local.cgroups import end_strays
from grigri.clouds.local.cloud import cloud_name
from grigri.clouds.local.layers import Lower
from grigri.clouds.local.programs import script_command
from grigri.clouds.local.unmasked_disks import upgrade_disk
from tests.support.local_machines import cloud_in, context_in, disk_of, launch_spec, shell
from tests.support.ordinary_user import NOBODY
from tests.support.sandboxes import leftovers, require_sandboxes
from tests.support.services import require
from tests.support.simulated_hosts import simulated_host
from tests.support.ssh_host import require_sshd
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

SERVICE_USER = 2  # bin, on every Debian and Ubuntu


@pytest.fixture
def data(tmp_path):
    require_sandboxes()
    require(os.geteuid() == 0, "root")
    yield tmp_path
    cloud_in(tmp_path).clear()
    assert leftovers(context_in(tmp_path).folder) == []


@pytest.fixture
def places():
    """Public folders on the host: one where the mask looks, and one where it does not."""
    made = [Path(tempfile.mkdtemp(prefix="grigri-test-", dir=up)) for up in ("/var/lib", "/opt")]
    for folder in made:
        folder.chmod(0o755)
    yield made
    for folder in made:
        shutil.rmtree(folder)


def write(file, text, mode=0o644, owner=0):
    file.write_text(f"{text}\n")
    file.chmod(mode)
    os.chown(file, owner, owner)


def plant(folder):
    (folder / "closed").mkdir(0o700, parents=True)
    write(folder / "public", "PUBLIC")
    write(folder / "closed/inside", "MARKER")
    write(folder / "owners", "MARKER", 0o600)
    write(folder / "groups", "MARKER", 0o640)
    write(folder / "nobodys", "MARKER", 0o600, NOBODY)


def read_all(*folders):
    """A script that prints each distinct line that the machine's root can get at."""
    files = " ".join(f"{folder}/* {folder}/closed/inside" for folder in folders)
    copy_up = 'chmod 644 "$f" || true; cat "$f" || true'
    return f'for f in {files}; do [ -d "$f" ] || {{ {copy_up}; }}; done 2>/dev/null | sort -u'


def test_private_files_are_out_of_reach_wherever_and_whenever_they_were_made(data, places):
    for place in places:
        plant(place / "before")
        write(place / "before/closed-later", "MARKER")
    machine = cloud_in(data).launch(launch_spec("curious"))
    shell(machine, "ls -l " + " ".join(f"{place}/before/closed-later" for place in places))
    for place in places:
        plant(place / "after")
        (place / "before/closed-later").chmod(0o600)

    folders = [place / name for place in places for name in ("before", "after")]
    assert shell(machine, read_all(*folders)) == "PUBLIC"
    own = f"cd {places[0]}/before; echo own | tee owners > closed/inside; cat owners closed/*"
    assert shell(machine, own) == "own\nown"


def test_a_machine_has_its_own_passwords_keys_and_database(data):
    require_sshd()
    require(clusters := list(Path("/etc/postgresql").glob("*/main")), "Debian's PostgreSQL")
    machine = cloud_in(data).launch(launch_spec("own"))
    assert shell(machine, "cut -d: -f2 /etc/shadow | tr -d '!*'") == ""
    assert shell(machine, "find /etc/ssh /var/lib/postgresql -name 'ssh_host*' -o -name base") == ""

    script = f"""
        useradd probe; su ubuntu -c 'sudo -n id -un' 2>/dev/null
        systemctl start ssh postgresql@{clusters[0].parent.name}-main
        cd /; runuser -u postgres -- psql -Atc 'select 6 * 7'
        sha256sum /etc/shadow /etc/ssh/ssh_host_*_key | cut -d' ' -f1
    """
    user, answer, *sums = shell(machine, script).splitlines()
    hosts = [Path("/etc/shadow"), *Path("/etc/ssh").glob("ssh_host_*_key")]
    assert (user, answer) == ("root", "42")
    assert len(sums) > 1
    assert not set(sums) & {hashlib.sha256(file.read_bytes()).hexdigest() for file in hosts}


def test_a_host_whose_folders_are_overlays_themselves_hides_its_private_files_too():
    with simulated_host() as host:
        host.uninstall("slirp4netns")
        plant(host.folder / "planted")
        host.steps.append("cp -a planted /usr/share/misc/planted")
        assert host.boot(read_all("/usr/share/misc/planted"))[0] == ["PUBLIC"]


@pytest.mark.parametrize("restart", ["machine", "host"])
def test_a_machine_from_before_masks_gets_one_and_keeps_its_data(data, places, restart):
    state, other = places[0] / "service", places[1]
    plant(other)
    state.mkdir(0o700)
    os.chown(state, SERVICE_USER, SERVICE_USER)
    for name in ("changed", "removed", "untouched"):
        write(state / name, name, 0o600, SERVICE_USER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lower, "needs_mask", False)
        patch.setattr(sandbox, "script_command", lambda _: supervisor_named("keeper.py", data))
        machine = cloud_in(data).launch(launch_spec("old"))
    boot_id = "cat /proc/sys/kernel/random/boot_id"
    changes = f"cd {state}; echo more >> changed; rm removed; echo own > {other}/closed/own"
    first_boot = shell(machine, f"{changes}; {boot_id}")
    # The supervisor of such a machine finds its layers under another key, and only there.
    file = disk_of(data, machine).with_name("plan.json")
    plan = json.loads(file.read_text())
    del plan["masked"]
    file.write_text(json.dumps(plan))

    if restart == "host":
        end_strays(cloud_name(context_in(data).folder))
    cloud_in(data).open()
    if restart == "machine":
        assert shell(machine, boot_id) == first_boot
        assert "reboot it to hide" in cloud_in(data).find(machine.token)[0].message
        older_supervisor_ends_at_a_reboot(data, machine)
    eventually(lambda: shell(machine, boot_id) not in ("", first_boot))

    assert shell(machine, f"cat {state}/* {other}/closed/*") == "changed\nmore\nuntouched\nown"
    assert shell(machine, read_all(other)) == "PUBLIC"
    assert cloud_in(data).find(machine.token)[0].message == "running"


def supervisor_named(name, folder):
    """The supervisor's command, with the script's name as an older release had it."""
    *python, script = script_command("supervisor.py")
    copy = shutil.copytree(Path(script).parent, folder / "scripts", dirs_exist_ok=True)
    return [*python, str((copy / "supervisor.py").rename(copy / name))]


def older_supervisor_ends_at_a_reboot(data, machine):
    """Stands in for that supervisor, by ending the first one together with its machine."""
    cgroup = disk_of(data, machine).with_name("cgroup")
    supervisors = {
        Path("/proc", pid, "cmdline").read_bytes().count(0): int(pid)
        for pid in (cgroup / "cgroup.procs").read_text().split()
    }
    assert len(supervisors) == 2
    older = supervisors[min(supervisors)]
    os.kill(older, signal.SIGSTOP)
    (cgroup / "machine/cgroup.kill").write_text("1")
    eventually(lambda: "populated 0" in (cgroup / "machine/cgroup.events").read_text())
    os.kill(older, signal.SIGKILL)


def test_an_upgraded_disk_forgets_the_hosts_passwords_and_keeps_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("host/etc", "disk/etc", "work"):
        Path(folder).mkdir(parents=True)
    Path("host/etc/shadow").write_text("root:$y$host:1::\nann:$y$ann:1::\nbin:!:1::\n")
    for name in ("shadow", "shadow-"):
        Path("disk/etc", name).write_text("root:$y$host:1::\nann:$y$own:2::\nbin:!:1::\n")
        Path("disk/etc", name).chmod(0o640)
    upgrade_disk("host", "disk", ["etc/shadow"])
    for file in Path("disk/etc").iterdir():
        assert file.read_text() == "root:*:1::\nann:$y$own:2::\nbin:!:1::\n"
        assert file.stat().st_mode & 0o777 == 0o640
