from dataclasses import replace

from grigri.domain.charm import Endpoint
from grigri.domain.ports import OpenPort, parse_port_range
from grigri.wire.applications import Integrate, RemoveRelation, RemoveUnits
from grigri.wire.hooks import CommitHook, HookWrites, ReadBags, ReadState
from tests.support.world import DB, PLAIN, WEB, endpoints

SQL = 1  # the peer relation of db is 0


def bag(world, owner):
    return world.agent("2").call(ReadBags("web/0", SQL, (owner,)))[owner].data


def test_a_member_starts_with_its_addresses(related):
    address = related.unit("db/0")["public-address"]
    assert bag(related, "db/0") == {
        "egress-subnets": f"{address}/32",
        "ingress-address": address,
        "private-address": address,
        "met": "web/0",
    }


def test_what_cannot_be_related_is_refused_with_the_reason(related):
    related.deploy(PLAIN)
    assert "already exists" in related.refusal(Integrate("db:sql", "web"))
    assert "web requires sql" in related.refusal(Integrate("web", "plain"))
    assert 'has no "ring" relation' in related.refusal(Integrate("db:ring", "web"))
    assert "itself" in related.refusal(Integrate("db", "db"))
    assert "peer relation" in related.refusal(RemoveRelation(("0",)))


def test_two_fitting_endpoints_must_be_told_apart(world):
    both = endpoints(Endpoint("a", "requirer", "sql"), Endpoint("b", "requirer", "sql", limit=1))
    world.deploy(replace(WEB, endpoints=both))
    world.deploy(DB)
    world.deploy(DB, name="other")
    assert '"web:a db:sql" or "web:b db:sql"' in world.refusal(Integrate("web", "db"))
    world.call(Integrate("web:b", "db"))
    assert "limit of 1" in world.refusal(Integrate("web:b", "other"))


def test_a_removed_relation_departs_every_member_and_then_breaks(related):
    related.call(RemoveRelation(("db", "web:data")))
    assert "not yet removed" in related.refusal(Integrate("web", "db"))
    related.settle()
    expected = ["data-relation-departed", "data-relation-departed", "data-relation-broken"]
    assert related.hook_names("web/0")[-3:] == expected
    assert [row["type"] for row in related.status()["relations"]] == ["peer"]


def test_a_departed_units_data_stays_readable(related):
    related.call(RemoveUnits(("db/1",)))
    related.settle()
    assert related.hooks["web/0"][-1].departing_unit == "db/1"
    assert bag(related, "db/1")["met"] == "web/0"


def test_a_commit_that_is_sent_again_does_nothing(related):
    agent = related.agent("0")
    first = CommitHook("db/0", 100, HookWrites(state={"n": "1"}))
    agent.call(first)
    agent.call(CommitHook("db/0", 101, HookWrites(state={"n": "2"})))
    agent.call(first)
    assert agent.call(ReadState("db/0")) == {"n": "2"}


def test_a_commit_with_one_write_that_is_not_allowed_keeps_none(related):
    writes = HookWrites({SQL: {"a": "1"}}, {SQL: {"b": "2"}}, {"c": "3"})
    error = related.refusal(CommitHook("db/1", 100, writes), caller=related.agent("1").caller)
    assert '"db/1" is not leader' in error


def test_an_agent_reaches_only_its_own_units(related):
    other = related.agent("2").caller
    assert "not on machine 2" in related.refusal(ReadState("db/0"), caller=other)
    follower = related.agent("1").caller
    assert "permission denied" in related.refusal(ReadBags("db/1", SQL, ("db",)), caller=follower)


def test_two_units_of_a_machine_cannot_open_one_port(world):
    world.deploy(PLAIN)
    world.deploy(DB, to=("0",))
    world.settle()
    agent = world.agent("0")
    agent.commit("db/0", HookWrites(ports=(OpenPort(parse_port_range("80-90")),)))
    clash = CommitHook("plain/0", 100, HookWrites(ports=(OpenPort(parse_port_range("85/tcp")),)))
    assert "conflicts with 80-90/tcp" in world.refusal(clash, caller=agent.caller)
    assert world.unit("db/0")["open-ports"] == ["80-90/tcp"]
