"""The relations that a hook sees."""

from unittest.mock import Mock

import pytest

from grigri.agent.execution.context import HookContext
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState, RelationState
from grigri.wire.view import MachineView, ModelView, View
from tests.agent.views import relation, unit


@pytest.mark.parametrize(("vanished_with", "listed"), [("pg", [5]), ("other", [1, 5])])
def test_a_relation_is_not_listed_beside_the_one_that_it_replaces(vanished_with, listed):
    units = {"app/0": unit(relation(1, entered=True))}
    view = View(1, ModelView("uuid", "test", {}), MachineView("0", "alive"), "", units=units)
    known = RelationState("db", vanished_with, members={f"{vanished_with}/0": 1})
    local, hook = LocalState(relations={5: known}), Hook("config-changed")
    context = HookContext("app/0", view, local, hook, Mock(), Mock(), Mock(), Mock())
    assert [number for number, each in context.relations.items() if not each.broken] == listed
