"""Real sandboxes, as root: the host reaches their addresses only then."""

import contextlib
import os
import pty
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from grigri.clouds.local.cgroups import Job, end_strays
from grigri.clouds.local.cloud import cloud_name
from grigri.clouds.local.layers import Layer
from grigri.clouds.local.network.network import Network
from grigri.clouds.local.sandbox import Sandbox
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from tests.support.local_machines import (
    INSTALL_PACKAGE,
    SHELL_SERVICE,
    STOPS_WITH_A_NOTE,
    cloud_in,
    context_in,
    disk_of,
    enter,
    launch_spec,
    shell,
)
from tests.support.sandboxes import leftovers, processes, require_sandboxes
from tests.support.services import require
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


@contextlib.contextmanager
def data_folder():
    """An awkward one, in a place that machines would otherwise see."""
    require_sandboxes()
    require(os.geteuid() == 0, "root, to reach machines from the host")
    with tempfile.TemporaryDirectory(dir="/var/cache", prefix="grigri-test-") as parent:
        data = Path(parent, "a b,c:d\\é" + "x" * 120)
        try:
            yield data
        finally:
            cloud_in(data).clear()
        assert leftovers(context_in(data).folder) == []


@pytest.fixture
def data():
    with data_folder() as folder:
        yield folder


@pytest.fixture(scope="module")
def pair():
    with data_folder() as folder:
        cloud = cloud_in(folder)
        cloud.open()
        with ThreadPoolExecutor() as pool:
            one, two = pool.map(cloud.launch, [launch_spec("one"), launch_spec("two")])
        yield SimpleNamespace(data=folder, cloud=cloud, one=one, two=two)


def cut_power(data):
    end_strays(cloud_name(context_in(data).folder))


@pytest.mark.parametrize("early", [False, True])
def test_only_a_self_contained_script_starts_before_the_system_and_no_service_does(data, early):
    script = (
        "systemctl show -P After grigri-boot | grep -c basic.target\n"
        "printf '[Service]\\nType=oneshot\\nExecStart=/bin/sh /look'"
        " > /etc/systemd/system/look.service\n"
        "echo '(id -un ubuntu; systemctl is-active basic.target) > /seen' > /look\n"
        "systemctl start look; cat /seen; echo END"
    )
    spec = replace(launch_spec("one", script), self_contained=early)
    log = disk_of(data, cloud_in(data).launch(spec)) / "var/log/grigri-boot.log"
    eventually(lambda: "END" in log.read_text())
    assert log.read_text().split() == [str(int(not early)), "ubuntu", "active", "END"]


def test_a_machine_has_its_own_name_address_and_systemd(pair):
    seen = shell(pair.one, "hostname; hostname -i; cat /proc/1/comm; systemctl --failed --quiet")
    assert seen.split() == ["one", pair.one.addresses[0], "systemd"]
    assert set(pair.one.hardware) == {"arch", "cores", "mem"}


def test_machines_listen_on_the_same_port_and_reach_each_other(pair):
    ask = (
        f"import socket; s = socket.create_connection(('{pair.two.addresses[0]}', 7000));"
        "s.send(b'hostname'); s.shutdown(1); print(s.recv(99).decode())"
    )
    assert shell(pair.two, "hostname") == "two"  # This waits until it listens.
    assert shell(pair.one, f"python3 -c {shlex.quote(ask)}") == "two"


def test_a_machine_has_a_full_name(pair):
    script = "hostname -f; python3 -c 'import socket; print(socket.getfqdn())'"
    assert shell(pair.one, script).split() == ["one.grigri.internal"] * 2


@pytest.mark.parametrize("transport", ["", "use-vc"])
@pytest.mark.parametrize("name", ["two", "TWO", "two.grigri.internal"])
def test_machines_know_each_other_by_name_and_by_address(pair, name, transport):
    (address,) = pair.two.addresses
    seen = shell(pair.one, f"RES_OPTIONS={transport} getent hosts {name} {address}")
    assert seen.lower().split() == [address, "two.grigri.internal"] * 2


def test_a_name_is_known_from_a_machines_launch_until_its_release(pair):
    look_up = "getent hosts later {} || echo unknown".format
    assert shell(pair.one, look_up("")) == "unknown"
    later = pair.cloud.launch(launch_spec("later", "true"))
    assert shell(pair.one, look_up("")).split() == [*later.addresses, "later.grigri.internal"]
    pair.cloud.release(later.id)
    assert shell(pair.one, look_up(*later.addresses)) == "unknown"


def test_the_name_server_outlives_messages_that_are_not_queries(pair):
    send = (
        "import socket, sys; s = socket.socket(type=socket.SOCK_DGRAM)\n"
        "for m in b'', b'x', bytes(12), bytes(17), b'\\xff' * 600: s.sendto(m, (sys.argv[1], 53))"
    )
    server = "$(awk '/nameserver/ {print $2}' /etc/resolv.conf)"
    assert "two" in shell(pair.one, f"python3 -c {shlex.quote(send)} {server}; getent hosts two")


def test_changes_reach_neither_the_host_nor_another_machine(pair):
    change = "echo x > /etc/grigri-probe; useradd probe; id -un probe"
    assert shell(pair.one, change) == "probe"
    assert "No such file" in shell(pair.two, "cat /etc/grigri-probe")
    assert not Path("/etc/grigri-probe").exists()
    assert "probe:" not in Path("/etc/passwd").read_text()


def test_a_package_installs_and_its_service_starts(pair):
    assert shell(pair.one, INSTALL_PACKAGE) == "active"
    assert not Path("/usr/share/doc/grigri-probe").exists()


def test_homes_temporary_files_and_grigris_data_are_hidden(pair, tmp_path):
    assert shell(pair.two, f"ls -A {shlex.quote(str(pair.data))}; ls /home") == "ubuntu"
    assert "No such file" in shell(pair.two, f"ls {tmp_path}")


def test_the_hosts_enabled_services_are_not(pair):
    enabled = shell(
        pair.two, "cd /etc/systemd/system; find *.wants -type l ! -lname /dev/null -printf '%f '"
    )
    assert sorted(enabled.split()) == [
        "grigri-boot.service",
        "grigri-user.service",
        "shell.service",
    ]


def test_a_machine_has_what_charms_expect_of_a_cloud_image(pair):
    base = pair.cloud.runtime(None).base
    seen = shell(pair.two, "stat -c %U ~ubuntu; . /etc/lsb-release; echo $DISTRIB_RELEASE")
    assert seen.split() == ["ubuntu", base.channel]
    assert shell(pair.two, "python3 -V").startswith(f"Python {pair.cloud.runtime(None).python}.")


def test_only_root_reads_the_boot_log_and_the_script_is_not_kept(pair):
    assert shell(pair.two, "stat -c %a /var/log/grigri-boot.log") == "600"
    eventually(lambda: shell(pair.two, "ls /var/lib/grigri-boot").split() == ["boot", "user"])


def test_a_machine_reaches_a_socket_that_the_controller_made_after_it_booted(pair):
    path = context_in(pair.data).agent_socket
    (address,) = pair.cloud.controller_addresses(["192.0.2.1:17070"])
    call = f"import socket; socket.socket(socket.AF_UNIX).connect('{address[5:]}'); print('in')"
    with socket.socket(socket.AF_UNIX) as server, contextlib.chdir(path.parent):
        server.bind(path.name)
        server.listen()
        assert shell(pair.one, f"python3 -c {shlex.quote(call)}") == "in"
    assert address == "unix:/run/grigri/agents.sock"


def test_an_entered_command_is_root_in_the_machines_namespaces_and_cgroup(pair):
    places = "cd /proc/{}; readlink ns/*; grep ^0:: cgroup"
    inside = enter(pair.cloud, pair.one, f"id -u; pwd; {places.format('self')}").stdout
    assert inside.split() == ["0", "/root", *shell(pair.one, places.format(1)).split()]


def test_an_entered_command_gets_stdin_and_no_secrets_and_gives_its_exit_code(pair):
    environment = {"SECRET": "x", "TERM": "vt100"}
    script = 'cat; echo "$SECRET,$TERM,$HOME" >&2; exit 7'
    done = enter(pair.cloud, pair.one, script, input="fed", env=environment)
    assert (done.stdout, done.stderr, done.returncode) == ("fed", ",vt100,/root\n", 7)
    assert enter(pair.cloud, pair.one, "kill -9 $$").returncode == 137


def test_an_entered_shell_has_the_terminal_with_job_control(pair):
    ours, theirs = pty.openpty()
    command = ["setsid", "--ctty", "--wait", *pair.cloud.enter_command(pair.one.id), "bash"]
    os.write(ours, b"[[ -t 0 && $- = *m* ]] && exit 42; exit 1\n")
    code = subprocess.call(command, stdin=theirs, stdout=theirs, stderr=theirs, timeout=60)
    os.close(ours)
    os.close(theirs)
    assert code == 42


def test_ending_the_way_in_ends_the_command(pair):
    script = "trap 'exit 9' TERM; echo ready; while sleep 0.05; do :; done"
    command = [*pair.cloud.enter_command(pair.one.id), "sh", "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as entered:
        entered.stdout.readline()
        entered.terminate()
    assert entered.returncode == 9


def test_the_way_in_needs_no_function_that_some_builds_of_python_lack(pair):
    *python, program, cgroup = pair.cloud.enter_command(pair.one.id)
    lacking = "import os, runpy; vars(os).pop('pidfd_open', 0); "
    lacking += f"runpy.run_path({program!r}, run_name='__main__')"
    assert subprocess.check_output([*python, "-c", lacking, cgroup, "hostname"]) == b"one\n"


def test_launching_a_token_again_changes_nothing(pair):
    started = shell(pair.one, "cut -d' ' -f22 /proc/1/stat")
    assert cloud_in(pair.data).launch(launch_spec("one", token=pair.one.token)) == pair.one
    assert shell(pair.one, "cut -d' ' -f22 /proc/1/stat") == started


def test_a_reboot_starts_services_with_a_new_boot_id_and_uptime_but_no_boot_script(pair):
    eventually(lambda: shell(pair.two, "ls /var/lib/grigri-boot").split() == ["boot", "user"])
    boot_id = "cat /proc/sys/kernel/random/boot_id"
    ids = [shell(pair.two, boot_id), Path(boot_id.split()[1]).read_text().strip()]
    asked_at = time.monotonic()
    shell(pair.two, "touch /run/before; systemd-run --no-block reboot")

    def rebooted():
        with contextlib.suppress(OSError):
            return shell(pair.two, "test -e /run/before || cat /var/lib/boots")

    assert eventually(rebooted) == "booted"
    assert enter(pair.cloud, pair.two, boot_id).stdout.strip() not in ids
    uptime = float(enter(pair.cloud, pair.two, "cat /proc/uptime").stdout.split()[0])
    assert uptime < time.monotonic() - asked_at + 1


def test_a_damaged_record_is_named_and_affects_no_other_machine(pair):
    spec = launch_spec("hurt")
    hurt = pair.cloud.launch(spec)
    file = context_in(pair.data).folder / f"machines/{spec.token}.json"
    whole = file.read_bytes()
    another = file.with_stem(pair.one.token).read_bytes()
    for damage in (whole[:20], b"\xff", b"[]", b"{}", another, whole.replace(b".", b""), b""):
        file.write_bytes(damage)
        listed = {each.id: each for each in pair.cloud.instances()}
        assert listed.keys() == {pair.one.id, pair.two.id, hurt.id}
        assert str(file) in listed[hurt.id].message
        assert replace(listed[hurt.id], message=hurt.message) == hurt
    pair.cloud.open()
    assert pair.two.addresses[0] in shell(pair.one, "getent hosts two")
    with pytest.raises(PermanentFailure, match="cannot read its record"):
        pair.cloud.launch(spec)
    pair.cloud.release(hurt.id)
    assert not file.exists() and not file.with_suffix("").exists()


def test_controllers_do_not_share_subnets_or_machines(pair, data):
    other = cloud_in(data).launch(launch_spec("one", token=pair.one.token))
    assert other.addresses != pair.one.addresses
    cloud_in(data).release(other.id)
    assert shell(pair.one, "hostname") == "one"


def test_machines_outlive_a_killed_controller(data):
    controller = (
        "import os, sys; from tests.support.local_machines import *;"
        "cloud_in(sys.argv[1]).launch(launch_spec('kept', token='t')); os.killpg(0, 9)"
    )
    root = Path(__file__).parents[3]
    subprocess.run([sys.executable, "-c", controller, data], cwd=root, start_new_session=True)
    (instance,) = cloud_in(data).find("t")
    assert (instance.state, shell(instance, "hostname")) == ("running", "kept")


def test_after_a_host_restart_machines_return_and_an_unfinished_script_runs_again(data):
    stalls_once = "test -e /var/lib/tried || { touch /var/lib/tried; sleep infinity; }\n"
    instance = cloud_in(data).launch(launch_spec("back", stalls_once + SHELL_SERVICE))
    eventually((disk_of(data, instance) / "var/lib/tried").exists)
    cut_power(data)
    cloud = cloud_in(data)
    assert [each.state for each in cloud.instances()] == ["stopped"]
    cloud.open()
    assert cloud.instances() == [instance]
    assert shell(instance, "cat /var/lib/boots") == "booted"


class Crash(BaseException):
    pass


@pytest.mark.parametrize(
    ("owner", "step", "states"),
    [
        (Network, "start_helpers", []),
        (Layer, "write", ["incomplete"]),
        (Job, "start", ["incomplete"]),
    ],
)
def test_a_launch_that_was_cut_short_is_finished_by_the_next(data, owner, step, states):
    cloud, spec, real = cloud_in(data), launch_spec("late"), getattr(owner, step)

    def crash_after(*arguments):
        result = real(*arguments)
        if owner is Job and "supervisor.py" not in str(arguments):
            return result
        raise Crash

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(owner, step, crash_after)
        cloud.launch(spec)
    assert [each.state for each in cloud.find(spec.token)] == states
    instance = cloud_in(data).launch(spec)
    assert cloud.instances() == [instance]
    assert shell(instance, "hostname") == "late"


def test_machines_boot_side_by_side_and_one_token_still_makes_one(data, monkeypatch):
    both, boot = threading.Barrier(2, timeout=60), Sandbox.boot

    def boot_once_both_are_booting(box, plan):
        both.wait()
        boot(box, plan)

    monkeypatch.setattr(Sandbox, "boot", boot_once_both_are_booting)
    with ThreadPoolExecutor(4) as pool:
        specs = [launch_spec("one"), launch_spec("two")] * 2
        instances = list(pool.map(cloud_in(data).launch, specs))
    assert instances[:2] == instances[2:]
    assert [shell(each, "hostname") for each in instances[:2]] == ["one", "two"]


def test_release_ends_a_machine_and_may_be_repeated(data):
    cloud, folder = cloud_in(data), context_in(data).folder
    instance = cloud.launch(launch_spec("gone"))
    shell(instance, "true")
    assert {line.split()[0] for line in leftovers(folder)} == {
        "process",
        "link",
        "cgroup",
        "folder",
    }
    cloud.release(instance.id)
    cloud.release(instance.id)
    assert cloud.instances() == list((folder / "machines").iterdir()) == []
    assert len(processes(folder)) == 3  # the network's hub, name server and way out


def test_clear_ends_machines_whose_folder_was_deleted(data):
    folder = context_in(data).folder
    shell(cloud_in(data).launch(launch_spec("lost")), "true")
    shutil.move(folder, folder.with_name("trash"))
    cloud_in(data).clear()
    assert leftovers(folder) == []


def test_a_machine_that_powers_off_says_so(data):
    cloud = cloud_in(data)
    instance = cloud.launch(launch_spec("off", "poweroff"))
    eventually(lambda: cloud.instances()[0].state == "stopped")
    cloud.revive()
    assert cloud.instances()[0].message == "powered off"
    refused = enter(cloud, instance, "true")
    assert refused.returncode == 255
    assert refused.stderr.startswith("ERROR cannot enter the machine: it is not running")


def test_a_shutdown_is_clean_and_only_a_stopped_machine_stays_off_after_it(data):
    cloud, folder = cloud_in(data), context_in(data).folder
    on, off = (cloud.launch(launch_spec(name)) for name in ("on", "off"))
    for each in (on, off):
        shell(each, STOPS_WITH_A_NOTE)
    cloud.stop_instance(off.id, off.token)
    eventually(lambda: cloud.find(off.token)[0].state == "stopped")

    assert cloud.shut_down() == []
    assert processes(folder) == []
    assert all((disk_of(data, each) / "var/lib/stopped-cleanly").exists() for each in (on, off))
    cloud.open()
    cloud.revive()
    assert cloud.find(on.token) == [on]
    assert cloud.find(off.token) == [replace(off, state="stopped", message="powered off")]
    cloud.start_instance(off.id, off.token)
    assert shell(off, "cat /var/lib/boots") == "booted"


def kill_top_of(cgroup):
    """The helper's own process, and not the machine below it."""
    procs = cgroup / "cgroup.procs"
    for pid in procs.read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    eventually(lambda: not procs.exists() or not procs.read_text())


def test_helpers_that_are_killed_come_back_and_no_machine_reboots_unasked(data):
    cloud, folder = cloud_in(data), context_in(data).folder
    one, boot_id = cloud.launch(launch_spec("one")), "cat /proc/sys/kernel/random/boot_id"
    machine = folder / "machines" / one.token / "cgroup"

    def boot_now():
        with contextlib.suppress(OSError):
            return shell(one, boot_id)

    def reboot():
        shell(one, "systemd-run --no-block reboot")

    first = boot_now()
    kill_top_of(folder / "network/cgroup")
    two = cloud.launch(launch_spec("two"))
    assert "one.grigri.internal" in shell(two, "getent hosts one")
    assert boot_now() == first

    for helper in ("cgroup", "names/cgroup", "out/cgroup"):
        kill_top_of(folder / "network" / helper)
    reboot()
    eventually(lambda: boot_now() not in (None, "", first))
    cloud.revive()
    assert "two.grigri.internal" in shell(one, "getent hosts two")
    assert cloud.find(one.token) == [one]

    kill_top_of(machine)
    shell(one, "systemd-run -p KillMode=none sleep 600")  # which outlives its service
    reboot()
    eventually(lambda: cloud.find(one.token)[0].state == "stopped")
    assert "supervisor was killed" in cloud.find(one.token)[0].message
    (unwritable := machine.with_name("boot-reason")).unlink()
    unwritable.mkdir()
    with pytest.raises(PassingFailure, match=f"cannot boot {one.id} again: .*Is a directory"):
        cloud.revive()
    unwritable.rmdir()
    cloud.revive()
    assert shell(one, "hostname") == "one"
    assert "booted again, as it shut down after" in cloud.find(one.token)[0].message

    (machine / "cgroup.kill").write_text("1")
    eventually(lambda: cloud.find(one.token)[0].state == "stopped")
    cloud.revive()
    assert cloud.find(one.token)[0].state == "stopped"


def test_a_sandbox_that_cannot_boot_says_why(data, tmp_path):
    cloud = cloud_in(data, lower=tmp_path / "missing")
    with pytest.raises(PermanentFailure, match=r"No such file.*missing"):
        cloud.launch(launch_spec("broken", base=cloud.runtime(None).base))
    assert [each.state for each in cloud.instances()] == ["incomplete"]
