"""The real agent with `preload-hooks`, against a stand-in controller."""

import json
from dataclasses import replace

import pytest

from grigri.domain.faults import Fault
from tests.agent.preloading.charms import NOTES_IMPORTER, built_by_grigri, has_ended
from tests.agent.stand_in import Machine
from tests.agent.views import relation
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

UNIT = "app/0"
RECORDER = """
import json, os, subprocess, time, package
name = os.environ["JUJU_DISPATCH_PATH"]
tools = ["config-get", "is-leader", *["relation-list"] * ("relation" in name)]
unique = ["JUJU_CONTEXT_ID", "JUJU_ACTION_TAG", "JUJU_ACTION_UUID"]
record = {
    "variables": {**os.environ, **dict.fromkeys(unique)},
    "answers": [subprocess.getstatusoutput(tool) for tool in tools],
    "version": package.version,
}
forked = package.importer != str(os.getpid())
with open(os.environ["CHARM_DIR"].partition("/var/lib/")[0] + "/record", "a") as file:
    print(json.dumps([record, forked, os.getpid(), os.getppid()]), file=file)
print(name, file=open("../hooks", "a"))
if os.path.exists("../stall"):
    time.sleep(60)
if name == "actions/fail":
    print("some output")
    raise KeyError("host")
"""


def files(version):
    package = f"version = {version}{NOTES_IMPORTER}"
    return {"dispatch": built_by_grigri(), "src/charm.py": RECORDER, "venv/package.py": package}


def deploy(machine, preload=True):
    model = machine.view.model
    machine.update(model=replace(model, config=model.config | {"preload-hooks": preload}))
    machine.deploy(UNIT, files=files(1), relations={1: relation(members={"pg/0": 1})})
    assert machine.settled(UNIT).state == "idle"


def records(machine):
    text = (machine.root / "record").read_text().replace(str(machine.root), "")
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.endswith("\n")]


def live_and_go(root, preload):
    root.mkdir()
    machine = Machine(root)
    try:
        deploy(machine, preload)
        failed = machine.run(UNIT, "", action="fail")
        machine.update_unit(
            UNIT, charm=replace(machine.publish(files(2), "local:app-1"), upgrades=1)
        )
        machine.settled(UNIT)
        machine.update_unit(UNIT, life="dying")
        eventually(lambda: not machine.layout.unit(UNIT).home.exists())
        seen, forked, _, parents = zip(*records(machine), strict=True)
        eventually(lambda: all(map(has_ended, set(parents) - {machine.agent.pid})))
    finally:
        machine.close()
    return (seen, failed.message, str(failed.results).replace(str(root), "")), forked


def test_a_units_whole_life_is_the_same_with_it_and_without(tmp_path):
    expected, _ = live_and_go(tmp_path / "off", False)
    found, forked = live_and_go(tmp_path / "on", True)
    assert found == expected
    assert "KeyError" in found[2]
    hooks = [each["variables"]["JUJU_DISPATCH_PATH"] for each in found[0]]
    watched = [hook for hook, is_forked in zip(hooks, forked, strict=True) if not is_forked]
    assert watched == ["hooks/install", "hooks/upgrade-charm"]


def stall(machine, start):
    """The stalled hook's process and its server's."""
    deploy(machine)
    before = len(records(machine))
    (machine.layout.unit(UNIT).home / "stall").touch()
    start()
    [(_, forked, hook, server)] = eventually(lambda: records(machine)[before:])
    assert forked
    return hook, server


def test_the_server_dies_with_the_agent_and_the_next_agent_kills_the_hook(machine):
    hook, server = stall(machine, lambda: machine.update_unit(UNIT, config={"word": "new"}))
    machine.kill()
    eventually(lambda: has_ended(server))
    assert not has_ended(hook)
    machine.start()
    eventually(lambda: has_ended(hook))
    eventually(lambda: machine.progress[UNIT].state == "error")


def test_a_unit_that_is_removed_by_force_leaves_no_process(machine):
    processes = stall(machine, lambda: machine.update_unit(UNIT, config={"word": "new"}))
    machine.update(units={})
    eventually(lambda: all(map(has_ended, processes)))


def test_an_aborted_action_is_killed(machine):
    hook, _ = stall(machine, lambda: machine.enqueue(UNIT, "", action="slow"))
    [task] = machine.view.tasks
    machine.update(tasks=(replace(task, aborting=True),))
    assert machine.end_of(task.id).status == "aborted"
    assert has_ended(hook)


@pytest.mark.parametrize(
    ("fault", "ended"),
    [(Fault("repeat-hook"), 2), (Fault("kill-hook"), 2), (Fault("kill-hook", at_call=1), 1)],
    ids=str,
)
def test_a_hook_that_an_injected_fault_interrupts_is_forked_again(machine, fault, ended):
    deploy(machine)
    before = len(records(machine))
    machine.update_unit(UNIT, config={"word": "new"}, faults={1: fault})
    eventually(lambda: len(records(machine)) >= before + ended)
    assert machine.settled(UNIT).state == "idle"
    runs = [(each[0]["variables"]["JUJU_HOOK_NAME"], each[1]) for each in records(machine)[before:]]
    assert runs == [("config-changed", True)] * ended
