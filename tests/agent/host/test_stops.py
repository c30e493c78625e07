"""The real agent, when its machine is being stopped."""

from dataclasses import replace

from grigri.wire.agent import ReportDrained
from tests.support.waiting import eventually


def tell(machine, **changes):
    machine.update(machine=replace(machine.view.machine, **changes))


def test_a_running_hook_ends_and_no_other_begins_until_the_stop_is_called_off(machine):
    began, go = machine.root / "began", machine.root / "go"
    machine.deploy("app/0", f"touch {began}; until [ -e {go} ]; do sleep 0.02; done")
    eventually(began.exists)
    tell(machine, stopping=True, stopped_at=machine.view.revision + 1)
    machine.run("0", "true", parallel=True)  # So the agent has that view.
    assert machine.sent(ReportDrained) == []

    go.touch()
    assert eventually(lambda: machine.sent(ReportDrained)) == [
        ReportDrained(machine.view.machine.stopped_at)
    ]
    assert machine.hooks("app/0") == ["install"]
    tell(machine, stopping=False)
    eventually(lambda: machine.hooks("app/0")[-1] == "start")


def test_it_powers_its_system_off_when_it_is_told_to(machine):
    asked, systemctl = machine.root / "asked", machine.layout.systemctl
    systemctl.parent.mkdir(parents=True, exist_ok=True)
    systemctl.write_text(f'#!/bin/sh\necho "$@" >> {asked}\n')
    systemctl.chmod(0o755)
    tell(machine, stopping=True)
    eventually(lambda: machine.sent(ReportDrained))
    assert not asked.exists()
    tell(machine, power_off=True)
    eventually(lambda: asked.exists() and asked.read_text() == "poweroff\n")
