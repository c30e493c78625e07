from grigri.wire.applications import RemoveUnits
from grigri.wire.payloads import ListPayloads, RegisterPayload, SetPayloadStatus, UnregisterPayload
from tests.support.world import PLAIN


def register(world, *fields):
    world.agent("0").call(RegisterPayload("plain/0", *fields))


def ids(world, *patterns):
    return [each.id for each in world.call(ListPayloads(patterns))]


def test_a_unit_has_one_payload_of_each_class_until_either_goes(world):
    world.deploy(PLAIN)
    world.settle()
    register(world, "web", "docker", "old")
    register(world, "web", "docker", "new", ("blue",))
    register(world, "vm", "kvm", "guest")
    world.agent("0").call(SetPayloadStatus("plain/0", "vm", "stopped"))
    assert ids(world) == ids(world, "0") == ids(world, "kvm", "web") == ["guest", "new"]
    assert (ids(world, "BLUE"), ids(world, "stopped"), ids(world, "we")) == (["new"], ["guest"], [])
    world.agent("0").call(UnregisterPayload("plain/0", "vm"))
    assert ids(world) == ["new"]
    world.call(RemoveUnits(("plain/0",)))
    world.settle()
    assert ids(world) == []


def test_a_payload_that_is_unknown_incomplete_or_too_large_is_refused(world):
    world.deploy(PLAIN)
    world.settle()
    for request, cause in (
        (SetPayloadStatus("plain/0", "web", "stopped"), "payload not found"),
        (RegisterPayload("plain/0", "web", "docker", ""), "needs a type, a class and an id"),
        (RegisterPayload("plain/0", "web", "docker", "a", ("b",) * 600), "at most 1024"),
    ):
        assert cause in world.refusal(request, caller=world.agent("0").caller)
