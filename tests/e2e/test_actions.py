"""Actions, commands, reboots and debug-hooks on one machine with two units of an ops charm."""

import contextlib
import json
import os
import re
import select
import subprocess

import jubilant
import pytest
import yaml
from juju.client import client as libjuju_client

from grigri.domain.tasks import MAX_OUTPUT_BYTES
from tests.support import libjuju
from tests.support.charm_files import write_folder
from tests.support.cli import PROGRAM
from tests.support.waiting import eventually

METADATA = """
name: worker
config: {options: {reboot: {type: boolean, default: false}}}
actions:
  work:
    description: Do some work.
    params: {level: {type: integer, default: 3}}
  hang: {parallel: true}
"""
SOURCE = """
import pathlib, time, ops

class Worker(ops.CharmBase):
    def __init__(self, framework):
        super().__init__(framework)
        for event in (self.on.start, self.on.config_changed):
            framework.observe(event, self.record)
        framework.observe(self.on.work_action, self.work)
        framework.observe(self.on.hang_action, self.hang)

    def record(self, event):
        with open("ran", "a") as file:
            print(event.handle.kind, file=file)
        once = pathlib.Path("/root/rebooted")
        if self.config["reboot"] and self.unit.name == "worker/0" and not once.exists():
            once.touch()
            self.unit.reboot(now=True)

    def work(self, event):
        self.framework.breakpoint("work")
        event.log("working")
        event.set_results({"got": event.params})
        if "fail" in event.params:
            event.fail("no luck")
        assert "crash" not in event.params, "crashed"

    def hang(self, event):
        event.log("hanging")
        time.sleep(600)

ops.main(Worker)
"""
WITHOUT_DISPATCH = {
    "metadata.yaml": "name: classic\nsummary: A charm\ndescription: For tests\n",
    "config.yaml": "options: {reboot: {type: boolean, default: false}}",
    "actions.yaml": "{echo: {}, unwritten: {}}",
    "actions/echo": "#!/bin/sh\naction-get --format json\n",
    "hooks/start": "#!/bin/sh\necho start >> ran\n",
    "hooks/config-changed": """#!/bin/sh -e
if [ "$(config-get reboot --format json)" = true ] && mkdir /root/asked; then
    juju-reboot
    state-set asked=yes
    echo asked > ran
fi
""",
}


@pytest.fixture(scope="module")
def cli(juju, controller, ops_charm, tmp_path_factory):
    command = controller.on(juju.model)
    command("deploy", ops_charm(tmp_path_factory.mktemp("worker"), METADATA, SOURCE))
    command("add-unit", "worker", "--to", "0")
    classic = write_folder(tmp_path_factory.mktemp("classic"), WITHOUT_DISPATCH)
    command("deploy", classic, "--to", "0")
    command.wait()
    return command


def test_jubilant_gets_results_logs_and_failures(juju, cli):
    task = juju.run("worker/leader", "work", {"file": {"name": "a b"}})
    assert task.results == {"got": {"file": {"name": "a b"}, "level": "3"}}
    assert task.log[0].endswith(" working")
    with pytest.raises(jubilant.TaskError) as failed:
        juju.run("worker/0", "work", {"fail": True})
    assert (failed.value.task.return_code, failed.value.task.message) == (0, "no luck")
    with pytest.raises(jubilant.TaskError, match="crashed"):
        juju.run("worker/0", "work", {"crash": True})


def test_jubilant_tells_what_is_missing_from_what_is_late(juju, cli):
    with pytest.raises(ValueError, match="not defined"):
        juju.run("worker/0", "rest")
    with pytest.raises(ValueError, match="not found"):
        juju.exec("true", unit="worker/42")
    with pytest.raises(TimeoutError):
        juju.run("worker/0", "work", wait=0.001)


def test_run_streams_logs_and_is_listed_afterwards(cli):
    done = cli.run("run", "worker/0", "worker/1", "work", "level=5", "file.name=x")
    assert "worker/1: working" in done.stderr
    assert done.stdout.count("name: x") == 2
    [number] = cli.json("operations", "--limit", "1")
    assert cli.json("show-operation", number)["action"]["parameters"]["level"] == 5
    assert "work run on unit-worker-0,unit-worker-1" in cli("operations", "--actions", "work")
    assert "Do some work." in cli("actions", "worker")
    assert "default: 3" in cli("show-action", "worker", "work")


def test_a_parallel_action_holds_up_no_other_unit_and_can_be_cancelled(cli):
    number = cli.json("run", "worker/0", "hang", "--background")["worker/0"]["id"]
    eventually(lambda: "log" in cli.json("show-task", number))
    late = cli.run("exec", "-a", "worker", "--wait", "5s", "--format", "json", "echo up")
    assert late.returncode == 1 and "timed out waiting for results from: worker/0;" in late.stderr
    assert json.loads(late.stdout)["worker/1"]["results"]["stdout"] == "up\n"
    cli("cancel-task", number)
    assert cli.json("show-task", number, "--watch")["status"] == "aborted"


def test_a_command_on_a_machine_runs_as_ubuntu_if_ubuntu_can_sudo(cli):
    can_sudo = cli.shell("worker/0", "runuser -u ubuntu -- sudo -n whoami 2>&1; true") == "root\n"
    assert cli("exec", "--machine", "0", "whoami") == ("ubuntu\n" if can_sudo else "root\n")
    assert cli.shell("0", "whoami") == "root\n"
    has, should_have = cli("exec", "--machine", "0", 'id -G; id -G "$USER"').splitlines()
    assert not can_sudo or set(has.split()) == set(should_have.split())


def test_without_dispatch_an_action_is_its_own_program(cli):
    assert json.loads(cli("run", "classic/0", "echo", "a=1")) == {"a": 1}
    assert "not implemented by the charm" in cli.refused("run", "classic/0", "unwritten")


def test_pairs_are_laid_over_a_file_of_parameters_and_can_stay_text(cli, tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text("\ufeff# Nightly\r\nfile:\r\n  name: a\r\n  level: 9\r\n")
    echoed = cli("run", "classic/0", "echo", "--params", file, "--string-args", "file.name=010")
    assert json.loads(echoed) == {"file": {"name": "010", "level": 9}}


def test_show_task_gives_a_background_commands_output_and_code(cli):
    started = cli.json("exec", "-u", "worker/0", "--background", "echo late; exit 3")
    shown = cli.run("show-task", started["worker/0"]["id"], "--wait", "60s")
    assert (shown.returncode, shown.stdout) == (0, "late\n")
    assert "on worker/0: completed with return code 3" in shown.stderr


def raw(cli, *words):
    return subprocess.run([PROGRAM, *words], env=cli.env, capture_output=True, timeout=120)


def test_a_long_output_comes_whole_by_every_way(cli, controller, shims):
    lines = "".join(f"{number}\n" for number in range(1, 1_000_001))
    assert cli("exec", "--unit", "worker/0", "--", "seq", "1000000") == lines
    accents = "yes é | head -n 2200000 | tr -d '\\n'"
    task = cli.json("exec", "--machine", "0", accents)["0"]
    assert task["results"] == {"return-code": 0, "stdout": "é" * 2_200_000}

    async def show(model):
        facade = libjuju_client.ActionFacade.from_connection(model.connection())
        [found] = (await facade.Actions(entities=[{"tag": f"action-{task['id']}"}])).results
        assert found.output == task["results"]

    with libjuju.reading(controller, shims):
        libjuju.in_model(cli, show)


def test_binary_output_is_exact_and_apart_from_stderr(cli, tmp_path):
    command = r"printf 'a\r\n\0\377'; echo note >&2"
    done = raw(cli, "exec", "--unit", "worker/0", command)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"a\r\n\0\377", b"note\n")
    cli("exec", "--unit", "worker/0", "--output", tmp_path / "out", command)
    assert (tmp_path / "out").read_bytes() == done.stdout
    for kind in ("json", "yaml"):
        shown = cli("exec", "--unit", "worker/0", "--format", kind, r"printf ' é\r\n\0 \n\n'")
        assert yaml.safe_load(shown)["worker/0"]["results"]["stdout"] == " é\r\n\0 \n\n"


def test_binary_output_that_is_valid_utf8_is_exact_too(cli):
    done = raw(cli, "exec", "--unit", "worker/0", r"printf 'name\0text\0'; echo note >&2")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"name\0text\0", b"note\n")


def test_output_past_the_limit_is_a_failure_that_says_so(cli):
    command = f"printf x; yes é | tr -d '\\n' | head -c {MAX_OUTPUT_BYTES + 2}"
    done = raw(cli, "exec", "--unit", "worker/0", command)
    assert done.returncode == 1 and done.stdout.decode().startswith("xéé")
    assert f"the output is cut: it wrote {MAX_OUTPUT_BYTES + 3} bytes" in done.stderr.decode()
    local = f"juju-exec worker/0 'head -c {MAX_OUTPUT_BYTES + 1} /dev/zero' 2>&1 >/dev/null"
    assert re.fullmatch("ERROR the output is cut: .*\n1\n", cli.shell("0", f"{local}; echo $?"))


def test_a_command_whose_writes_cannot_be_committed_fails(cli):
    command = """head -c 700000 /dev/zero | tr '\\0' x > /tmp/large
    for n in $(seq 100); do secret-add --owner unit key#file=/tmp/large || exit 7; done"""
    error = cli.refused("exec", "--unit", "worker/0", command)
    assert "with return code 1 (cannot commit its writes: " in error and "64 MiB" in error
    assert cli("exec", "--unit", "worker/0", "secret-ids") == ""


def test_a_listing_says_when_there_are_older_operations(cli):
    for _ in range(2):
        cli("exec", "--machine", "0", "true")
    assert "add --offset 1" in cli.run("operations", "--limit", "1").stderr
    assert cli.run("operations", "--limit", "1000").stderr == ""
    assert "raise --limit" in cli.run("audit-log", "--limit", "1").stderr
    cli("exec", "--unit", "worker/1", "for n in $(seq 21); do status-set active $n; done")
    assert "the last 20" in cli.run("show-status-log", "worker/1").stderr


def test_an_execution_group_waits_only_for_itself(cli):
    def start(unit, command):
        flags = ("-u", unit, "--execution-group", "one", "--background")
        return cli.json("exec", *flags, command)[unit]["id"]

    first = start("worker/0", "until rm /root/go; do sleep 0.1; done 2>/dev/null")
    eventually(lambda: cli.json("show-task", first)["status"] == "running")
    second = start("worker/1", "true")
    eventually(lambda: "execution group" in cli.unit("worker/1")["juju-status"].get("message", ""))
    assert cli.json("show-task", second)["status"] == "pending"
    cli.shell("classic/0", "touch /root/go")
    assert cli.json("show-task", second, "--wait", "60s")["status"] == "completed"


def read_until(screen, text):
    seen = b""
    while text not in seen:
        assert select.select([screen], [], [], 30)[0], seen
        seen += os.read(screen, 4096)
    return seen


@contextlib.contextmanager
def debugging(cli, *words):
    screen, device = os.openpty()
    line = ["setsid", "--ctty", PROGRAM, *words, "-m", cli.model, "worker/0", "work"]
    session = subprocess.Popen(line, env=cli.env, stdin=device, stdout=device, stderr=device)
    os.close(device)
    try:
        read_until(screen, b"Waiting for work")
        yield screen
    finally:
        os.close(screen)
        session.wait(30)


@pytest.mark.parametrize(
    ("flags", "line", "stops"),
    [(["--at=work"], b"-> event.log", 1), ([], b"-> self.framework.breakpoint", 2)],
)
def test_debug_code_stops_an_ops_charm_in_pdb(cli, flags, line, stops):
    with debugging(cli, "debug-code", *flags) as screen:
        task = cli.json("run", "worker/0", "work", "--background")["worker/0"]["id"]
        assert line in read_until(screen, b"(Pdb) ")
        os.write(screen, b"!print('BUSY'.lower()); [time.sleep(0.05) for _ in range(999)]\n")
        read_until(screen, b"busy")
        os.write(screen, b"\x03")  # It ends neither the debugger nor the session.
        read_until(screen, b"(Pdb) ")
        os.write(screen, b"event.set_results({'by': 'pdb'})\n" + b"continue\n" * stops)
        read_until(screen, b"ended with status 0")
        assert cli.json("show-task", task, "--watch")["results"]["by"] == "pdb"


def test_debug_hooks_gives_a_shell_and_a_dead_session_frees_the_unit(cli):
    with debugging(cli, "debug-hooks") as screen:
        first = cli.json("run", "worker/0", "work", "--background")["worker/0"]["id"]
        read_until(screen, b"actions/work % ")
        os.write(screen, b"action-set by=hand-$(action-get level); exit\n")
        assert cli.json("show-task", first, "--watch")["results"]["by"] == "hand-3"
        read_until(screen, b"ended with status 0")
        second = cli.json("run", "worker/0", "work", "--background")["worker/0"]["id"]
        read_until(screen, b"actions/work % ")
    assert cli.json("show-task", second, "--wait", "30s")["status"] == "failed"


def test_reboot_now_runs_the_hook_again_and_then_start(cli):
    assert "not supported" in cli.run("exec", "-u", "worker/0", "juju-reboot").stdout
    cli.shell("worker/0", "rm ran")
    cli("config", "worker", "reboot=true")
    cli.wait()
    assert cli.shell("worker/0", "cat ran").split() == ["config_changed", "config_changed", "start"]


def test_a_plain_reboot_lets_the_hook_end_and_keeps_its_writes(cli):
    cli("config", "classic", "reboot=true")
    cli.wait()
    assert cli.shell("classic/0", "cat ran; state-get asked").split() == ["asked", "start", "yes"]


def test_each_reboot_is_once_in_the_status_log_of_the_machine_and_its_units(cli):
    def reboots():
        logs = (
            cli.json("show-status-log", name, "-n", "999")
            for name in ("0", "worker/0", "classic/0")
        )
        return [sum("reboot" in each["status"] + each["message"] for each in log) for log in logs]

    before = reboots()
    assert len(set(before)) == 1  # Those of the tests above, whichever unit asked.
    cli("exec", "--unit", "worker/0", "--background", "reboot")
    eventually(lambda: reboots() != before)
    cli.wait()
    assert reboots() == [before[0] + 1] * 3
