"""The bags on a commit's reply, which let a unit go on before its view has them."""

from dataclasses import replace

import pytest

from grigri.agent.unit.own_writes import with_own_writes
from grigri.domain.ports import OpenPort, parse_port_range
from grigri.wire.agent import Watch
from grigri.wire.hooks import HookWrites, ReadBags

RING, SQL = 0, 1
CHANGES = {"k": "v"}


def without_own_versions(unit):
    """Only the cache of bags reads those, and it has the reply's."""
    relations = {
        number: replace(each, own_version=0, own_application_version=0)
        for number, each in unit.relations.items()
    }
    return replace(unit, relations=relations)


def test_they_are_as_stored_and_all_that_the_next_view_brings(related):
    agent, both = related.agent("0"), {RING: CHANGES, SQL: CHANGES}
    before = agent.call(Watch())
    committed = agent.commit("db/0", HookWrites(both, both, state=CHANGES))
    assert committed.bags == {n: agent.call(ReadBags("db/0", n, ("db/0", "db"))) for n in both}
    expected = with_own_writes(before.units["db/0"], before.revision, committed)
    assert expected != before.units["db/0"]
    assert without_own_versions(expected) == without_own_versions(agent.call(Watch()).units["db/0"])


@pytest.mark.parametrize(
    "writes",
    [
        HookWrites({SQL: CHANGES}, ports=(OpenPort(parse_port_range("80"), ""),)),
        HookWrites({SQL: CHANGES, RING: {"k": "v" * 100_000}}),
        HookWrites({SQL: CHANGES, 99: CHANGES}),
    ],
    ids=["with a port", "large", "in no relation"],
)
def test_there_are_none_unless_they_tell_all(related, writes):
    assert related.agent("0").commit("db/0", writes).bags == {}


def test_a_follower_does_not_get_its_applications_bag(related):
    related.agent("0").commit("db/0", HookWrites(application_data={SQL: CHANGES}))
    in_vain = HookWrites(application_data={SQL: {"absent": None}})
    assert related.agent("1").commit("db/1", in_vain).bags == {}
