"""The rules for starting, listing and cancelling actions, in a simulation."""

from dataclasses import replace

import pytest

from grigri.domain.charm import Action
from grigri.domain.errors import Invalid
from grigri.operations.tasks.action_parameters import checked_parameters
from grigri.wire.tasks import CancelTasks, FindDebugTarget, ListOperations, RunAction
from tests.support.world import PLAIN

FILE = {"type": "object", "properties": {"level": {"type": "integer", "default": 3}}}
SCHEMA = {"properties": {"to": {"type": "string"}, "file": FILE}, "required": ["to"]}


@pytest.fixture
def deployed(world):
    world.deploy(replace(PLAIN, actions={"backup": Action("Back up.", SCHEMA)}))
    return world


def test_defaults_fill_in_nested_parameters():
    assert checked_parameters(SCHEMA, {"to": "x"}) == {"to": "x", "file": {"level": 3}}


@pytest.mark.parametrize("character", ["é", "🚀", "\n"])
def test_the_limit_on_parameters_counts_their_utf8(character):
    text = character * ((2**20 - len("to")) // len(character.encode()))
    assert checked_parameters(SCHEMA, {"to": text})["to"] == text
    with pytest.raises(Invalid, match="larger than 1 MiB"):
        checked_parameters(SCHEMA, {"to": text + character})


def test_a_whole_number_with_a_point_is_an_integer():
    level = checked_parameters(SCHEMA, {"to": "x", "file": {"level": 2.0}})["file"]["level"]
    assert repr(level) == "2"
    with pytest.raises(Invalid, match="integer"):
        checked_parameters(SCHEMA, {"to": "x", "file": {"level": 2.5}})


def test_y_and_n_are_booleans_where_one_is_expected():
    schema = {"properties": {"a": {"type": "boolean"}, "b": {"type": "boolean", "default": "n"}}}
    assert checked_parameters(schema, {"a": "y", "c": "y"}) == {"a": True, "b": False, "c": "y"}


def test_a_refusal_names_the_parameter_and_not_its_value():
    with pytest.raises(Invalid, match=r'"file\.level" must have type integer') as refused:
        checked_parameters(SCHEMA, {"to": "x", "file": {"level": "hunter2"}})
    assert "hunter2" not in str(refused.value)


def test_a_reference_is_never_followed(tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    with pytest.raises(Invalid, match="schema is not valid"):
        checked_parameters({"$ref": (tmp_path / "schema.json").as_uri()}, {})


def test_a_bad_request_starts_nothing(deployed):
    assert "'to' is a required" in deployed.refusal(RunAction(("plain/0",), "backup"))
    assert "not defined" in deployed.refusal(RunAction(("plain/0",), "rest"))
    assert "plain/7" in deployed.refusal(RunAction(("plain/0", "plain/7"), "backup", {"to": "x"}))
    assert "no hook or action" in deployed.refusal(FindDebugTarget("plain/0", ("instal",)))


def test_the_cure_for_bad_parameters_is_a_whole_command(deployed):
    refusal = deployed.refusal(RunAction(("plain/0",), "backup"))
    assert "'grigri show-action plain backup'" in refusal


def test_cancelled_operations_are_found_by_status(deployed):
    first, second = (deployed.call(RunAction(("plain/0",), "backup", {"to": t})) for t in "ab")
    assert "not found" in deployed.refusal(CancelTasks((first.tasks[0].id, 99)))
    deployed.call(CancelTasks((first.tasks[0].id,)))

    def listed(**filters):
        return [operation.id for operation in deployed.call(ListOperations(**filters))]

    assert listed(applications=("plain",)) == [first.id, second.id]
    assert listed(statuses=("cancelled",)) == listed(offset=1) == [first.id]
    assert listed(limit=1) == [second.id]
    assert listed(actions=("rest",)) == []
