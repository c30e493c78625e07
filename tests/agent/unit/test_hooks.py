"""The real agent and real hook processes, against a stand-in controller."""

import os
import signal
from dataclasses import replace
from pathlib import Path

import pytest

from grigri.agent.main import MACHINE_REMOVED
from grigri.agent.unit.resolver import retry_delay
from grigri.domain.errors import Denied, Unavailable
from grigri.wire.agent import ReportUnits, SendLogs
from grigri.wire.hooks import CommitHook, SetStatus
from grigri.wire.view import Resolution
from tests.agent.views import relation
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

START_UP = ["install", "leader-elected", "config-changed", "start"]


def resolve(machine, unit, retry):
    machine.update_unit(unit, resolution=Resolution(machine.view.revision + 1, retry))


def configure(machine, settings):
    machine.update(model=replace(machine.view.model, config=machine.view.model.config | settings))


def pid_in(path):
    return int(eventually(lambda: path.exists() and path.read_text()))


def is_running(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


def test_a_unit_lives_and_goes_leaving_no_folder(machine):
    machine.deploy("app/0", relations={1: relation(members={"pg/0": 1})})
    assert machine.settled("app/0").started
    machine.update_unit("app/0", life="dying")
    eventually(lambda: not machine.layout.unit("app/0").home.exists())
    relation_hooks = [f"db-relation-{k}" for k in ("joined", "changed", "departed", "broken")]
    assert machine.last_hooks == [
        *("install", "db-relation-created", *START_UP[1:], *relation_hooks, "stop", "remove")
    ]
    assert [(each.state, each.message) for each in machine.sent(SetStatus)] == [
        ("maintenance", "stopping charm software"),
        ("maintenance", "cleaning up prior to charm deletion"),
    ]
    assert not machine.layout.unit_tools("app/0").is_symlink()


def test_a_charm_without_dispatch_runs_the_hooks_that_it_has(machine):
    machine.deploy(
        "app/0", files={"hooks/start": "#!/bin/sh\necho $0 $(cat .juju-charm) >../hooks"}
    )
    machine.settled("app/0")
    assert machine.hooks("app/0") == [
        f"{machine.layout.unit('app/0').charm}/hooks/start",
        "local:app-0",
    ]


def test_a_charms_folder_has_its_revision_and_follows_a_refresh(machine):
    machine.deploy("app/0", files={"revision": "99"})
    machine.settled("app/0")
    folder = machine.layout.unit("app/0").charm
    assert (folder / "revision").read_text() == "0"
    newer = machine.publish({"empty/": ""}, "ch:amd64/my-app-12")
    machine.update_unit("app/0", charm=replace(newer, upgrades=1))
    machine.settled("app/0")
    assert (folder / "revision").read_text() == "12"
    assert (folder / "empty").is_dir()


def test_a_charm_that_an_earlier_agent_unpacked_gets_its_revision(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    machine.kill()
    (machine.layout.unit("app/0").charm / "revision").unlink()
    machine.start()
    assert machine.run("app/0", "cat revision").results["stdout"] == "0"


def test_units_share_one_download_and_run_one_hook_at_a_time(machine):
    for unit in ("app/0", "app/1", "app/2"):
        machine.deploy(unit, "mkdir ../../busy || exit 1; is-leader; rmdir ../../busy")
    assert {machine.settled(unit).state for unit in machine.view.units} == {"idle"}
    assert len(machine.downloads) == 1


def test_a_failed_hook_has_its_cause_and_output_and_none_of_its_writes(machine):
    machine.deploy("app/0", "state-set a=b; echo no disk >&2; exit 7")
    failure = machine.settled("app/0").failure
    assert (failure.hook, failure.cause, failure.output) == ("install", "exit status 7", "no disk")
    assert not machine.sent(CommitHook)
    batches = machine.sent(SendLogs | ReportUnits)
    records = [record for batch in batches for record in batch.records]
    assert ("WARNING", "unit.app/0.install", "no disk") in [
        (record.level, record.module, record.message) for record in records
    ]
    assert "no disk" in (machine.layout.logs / "unit-app-0.log").read_text()
    assert (machine.layout.logs / "machine-0.log").exists()


def test_a_resolution_retries_once_or_skips(machine):
    machine.deploy("app/0", "[ $hook != install ] || exit 1")
    machine.settled("app/0")
    resolve(machine, "app/0", retry=True)
    assert machine.settled("app/0").state == "error"
    assert machine.run("app/0", "is-leader").results["stdout"] == "True\n"
    resolve(machine, "app/0", retry=False)
    assert machine.settled("app/0").state == "idle"
    assert machine.hooks("app/0") == ["install", *START_UP]


def test_retries_slow_down_to_five_minutes():
    assert [retry_delay(n) for n in (1, 2, 3, 6, 7, 10**6)] == [5, 10, 20, 160, 300, 300]


def test_update_status_follows_the_models_interval(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    configure(machine, {"update-status-hook-interval": "50ms"})
    eventually(lambda: machine.hooks("app/0").count("update-status") > 1)


def test_every_hook_is_reported_however_quick_it_is(machine):
    machine.deploy("app/0", relations={1: relation(members={"pg/0": 1})})
    eventually(lambda: machine.settled("app/0") and "db-relation-changed" in machine.hooks("app/0"))
    machine.settled("app/0")
    began = [a.message for each in machine.sent(ReportUnits) for a in each.began.get("app/0", ())]
    assert [each.split()[1] for each in began] == machine.hooks("app/0")
    assert "running db-relation-joined hook for pg/0" in began


def test_a_unit_stays_idle_while_it_runs_update_status_or_waits_to(machine):
    for unit in ("app/0", "app/1"):
        machine.deploy(
            unit, "while [ $hook = update-status ] && [ ! -e ../../go ]; do sleep .05; done"
        )
    machine.settled("app/0"), machine.settled("app/1")
    configure(machine, {"update-status-hook-interval": "50ms"})
    expected = {("idle", "running update-status hook"), ("idle", "waiting for the machine lock")}
    try:
        eventually(lambda: {(p.state, p.message) for p in machine.progress.values()} == expected)
    finally:
        (machine.layout.agents / "go").touch()


def test_a_hook_cut_off_by_a_crash_is_killed_and_has_failed(machine):
    machine.deploy("app/0", "state-set half=made; sleep 60 & echo $! > ../pid; wait")
    child = pid_in(machine.layout.unit("app/0").home / "pid")
    machine.kill()
    machine.start()
    assert machine.settled("app/0").failure.cause == "the agent stopped while it was running"
    assert not is_running(child)
    assert not machine.sent(CommitHook)


def test_a_stuck_hook_ends_with_its_unit_and_frees_the_machine(machine):
    machine.deploy("stuck/0", "echo $$ > ../pid; sleep 60")
    pid = pid_in(machine.layout.unit("stuck/0").home / "pid")
    machine.update(units={})
    machine.deploy("app/0")
    assert machine.settled("app/0").state == "idle"
    assert not is_running(pid)


def test_a_unit_that_was_removed_while_the_agent_was_away_leaves_no_folder(machine):
    machine.deploy("app/0")
    machine.settled("app/0")
    machine.kill()
    machine.update(units={})
    machine.start()
    eventually(lambda: not machine.layout.unit("app/0").home.exists())


def test_a_failed_hook_is_retried_when_the_model_says_so(machine):
    configure(machine, {"automatically-retry-hooks": True})
    machine.deploy("app/0", "[ -e tried ] || { touch tried; exit 1; }")
    eventually(lambda: machine.settled("app/0").state == "idle")
    assert machine.hooks("app/0") == ["install", *START_UP]


def test_writes_that_a_crash_left_unsent_are_sent_without_running_the_hook_again(machine):
    machine.refusals[CommitHook] = Unavailable("away")
    machine.deploy("app/0", "state-set $hook=done")
    eventually(lambda: machine.sent(CommitHook))
    machine.kill()
    machine.refusals.clear()
    machine.start()
    assert machine.settled("app/0").state == "idle"
    assert machine.hooks("app/0") == list(machine.state["app/0"]) == START_UP


def test_a_refused_commit_fails_the_hook(machine):
    machine.refusals[CommitHook] = Denied("not the leader")
    machine.deploy("app/0", "state-set a=b")
    assert machine.settled("app/0").failure.cause == "cannot commit its writes: not the leader"


def test_a_tool_waits_for_a_controller_that_is_away(machine):
    machine.refusals[SetStatus] = Unavailable("away")
    machine.deploy("app/0", "status-set active || exit 1")
    eventually(lambda: len(machine.sent(SetStatus)) > 1)
    machine.refusals.clear()
    assert machine.settled("app/0").state == "idle"


def test_a_child_that_outlives_its_hook_is_neither_killed_nor_waited_for(machine):
    machine.deploy("app/0", "[ $hook = install ] && { sleep 60 & echo $! > ../pid; }")
    assert machine.settled("app/0").state == "idle"
    child = pid_in(machine.layout.unit("app/0").home / "pid")
    assert is_running(child)
    os.kill(child, signal.SIGKILL)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"../out": ""}, "leads out of it"),
        ({"dispatch": "#!/bin/sh\r\n"}, "line endings"),
        ({"dispatch": "#!/bin/bash\n. ./env", "env": "A=1\r\n\r\n"}, 'save "env" without'),
    ],
)
def test_a_broken_charm_is_its_own_units_error(machine, files, cause):
    machine.deploy("bad/0", files=files)
    machine.deploy("app/0")
    assert cause in machine.settled("bad/0").failure.cause
    assert machine.settled("app/0").state == "idle"


def test_a_failed_action_names_the_script_with_windows_line_endings(machine):
    files = {"dispatch": '#!/bin/sh\n[ -z "$JUJU_ACTION_NAME" ] || . ./a.sh', "a.sh": "set -e\r\n"}
    machine.deploy("app/0", files=files)
    assert 'save "a.sh" without' in machine.run("app/0", "", action="backup").message


def test_a_task_runs_after_the_hooks_that_are_due_and_commits(machine):
    machine.deploy("app/0")
    end = machine.run("app/0", r"state-set a=b; tail -1 ../hooks; printf '\377' >&2; exit 3")
    assert (end.status, end.results) == (
        "completed",
        {"return-code": 3, "stdout": "start\n", "stderr": "/w==", "stderr-encoding": "base64"},
    )
    assert machine.state["app/0"] == {"a": "b"}


def test_a_task_that_times_out_has_failed_without_its_writes(machine):
    machine.deploy("app/0")
    end = machine.run("app/0", "state-set a=b; sleep 60", timeout=0.2)
    assert (end.status, end.message) == ("failed", "timed out after 0.2s")
    assert not machine.sent(CommitHook)


def test_a_parallel_task_holds_up_nothing_and_can_be_aborted(machine):
    task = machine.enqueue("0", f"echo $$ > {machine.root}/pid; sleep 60", parallel=True)
    pid = pid_in(machine.root / "pid")
    assert machine.run("0", "echo hi").results == {"return-code": 0, "stdout": "hi\n"}
    machine.update(tasks=tuple(replace(each, aborting=True) for each in machine.view.tasks))
    assert machine.end_of(task).status == "aborted"
    assert not is_running(pid)


@pytest.mark.parametrize("receiver", ["0", "app/0"])
def test_a_task_that_was_cut_off_has_failed_and_never_runs_again(machine, receiver):
    machine.deploy("app/0")
    task = machine.enqueue(receiver, f"echo $$ >> {machine.root}/pid; sleep 60")
    pid = pid_in(machine.root / "pid")
    machine.kill()
    machine.start()
    assert machine.end_of(task).status == "failed"
    assert machine.settled("app/0").state == "idle"
    assert pid_in(machine.root / "pid") == pid and not is_running(pid)


def test_the_agent_stops_when_its_machine_is_removed(machine):
    machine.run("0", "true")
    machine.password = None
    machine.update()
    assert machine.agent.wait(20) == MACHINE_REMOVED


@pytest.mark.parametrize("script", ["state-set a=b", "state-set a=b; action-fail own"])
def test_a_task_whose_writes_are_refused_has_failed_with_a_return_code(machine, script):
    machine.deploy("app/0")
    machine.settled("app/0")
    machine.refusals[CommitHook] = Denied("not the leader")
    end = machine.run("app/0", script)
    assert (end.status, end.results["return-code"]) == ("failed", 1)
    assert end.message.startswith("cannot commit its writes: not the leader")


def test_a_task_has_the_output_that_a_child_passes_on_after_its_end(machine):
    end = machine.run("0", "exec > >(sleep 0.2; cat); echo late")
    assert end.results == {"return-code": 0, "stdout": "late\n"}


def test_a_hook_tool_that_cannot_write_its_output_fails(machine):
    machine.deploy("app/0")
    results = machine.run("app/0", "config-get --format json > /dev/full").results
    assert results["return-code"] == 1 and "cannot write the output" in results["stderr"]
