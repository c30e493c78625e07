"""The real agent, with its journal on a disk that fills."""

from tests.agent.unit.test_hooks import resolve
from tests.support.small_disk import filled, small_disk
from tests.support.waiting import eventually


def test_no_hook_runs_unjournalled_and_the_unit_goes_on_once_there_is_room(machine):
    unit = machine.layout.unit("app/0")
    with small_disk(unit.home, "1m") as disk:
        machine.deploy("app/0")
        machine.settled("app/0")
        journal, hooks = unit.journal.read_bytes(), machine.hooks("app/0")
        with filled(disk):
            machine.update_unit("app/0", config={"a": 1})
            cause = machine.settled("app/0").failure.cause
            assert "No space left on device" in cause and str(unit.journal) in cause
            assert (unit.journal.read_bytes(), machine.hooks("app/0")) == (journal, hooks)
        resolve(machine, "app/0", retry=True)
        eventually(lambda: machine.settled("app/0").state == "idle")
        assert machine.hooks("app/0") == [*hooks, "config-changed"]
