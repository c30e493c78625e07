"""A refresh, a rollout and a rollback each read differently, in the history and the audit log."""

from dataclasses import replace

import pytest

from grigri.domain.charm import Option, ResourceNeed
from grigri.wire.access import GrantController, ReadAuditLog
from grigri.wire.applications import Refresh
from grigri.wire.change_history import ReadHistory
from grigri.wire.resources import AttachResources, GivenResource
from grigri.wire.rollouts import RollBack
from tests.support.accounts import add_user
from tests.support.rollouts import NEW, NEXT, OLD, deploy, finish, rolling
from tests.support.world import PLAIN

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.mark.parametrize(
    ("policy", "steps"),
    [
        ({}, ["end-rollout"]),
        ({"check": "never answered"}, ["roll-back-rollout", "end-rollout"]),
        ({"check": "never answered", "on_failure": "pause"}, ["stop-rollout"]),
    ],
)
def test_the_controller_carries_on_a_rollout_for_the_user_who_began_it(world, policy, steps):
    deploy(world, units=1)
    ops = add_user(world, "ops")
    world.call(GrantController("ops", "superuser"))  # who may use any upload
    world.call(rolling(world, timeout=10, **policy), caller=ops, model=world.uuid)
    finish(world)
    found = world.call(ReadHistory("plain", user="ops"))
    assert [each.automatic for each in found] == [False] + [True] * len(steps)
    assert [each.request for each in found] == ["refresh", *steps]


def test_the_history_and_the_audit_log_name_the_charm_that_each_refresh_gave(world):
    deploy(world, units=1)
    again = "local:plain-2"
    world.call(Refresh("plain", world.upload(NEXT)))
    world.call(RollBack("plain"))
    world.call(Refresh("plain", world.upload(PLAIN)))
    audited = world.call(ReadAuditLog(limit=3))
    assert [(each.request, each.arguments["charm"]) for each in audited] == [
        ("refresh", NEW),
        ("roll-back", OLD),
        ("refresh", again),
    ]
    assert [each.changes for each in world.call(ReadHistory(limit=3))] == [
        (f"set plain charm: {old} -> {new}",) for old, new in ((OLD, NEW), (NEW, OLD), (OLD, again))
    ]


def test_an_old_value_is_the_old_charms_default(world):
    world.deploy(PLAIN, num_units=0)
    newer = replace(PLAIN, options={"size": Option("int", 5)})
    world.call(Refresh("plain", world.upload(newer), config={"size": 5}))
    assert "set plain size: 1 -> 5" in world.call(ReadHistory(limit=1))[0].changes


def test_an_option_that_the_old_charm_lacked_had_no_value(world):
    world.deploy(PLAIN, num_units=0)
    newer = replace(PLAIN, options=PLAIN.options | {"depth": Option("int", 5)})
    world.call(Refresh("plain", world.upload(newer), config={"depth": 7}))
    assert "set plain depth: (unset) -> 7" in world.call(ReadHistory(limit=1))[0].changes


def test_a_resource_is_shown_with_the_one_that_it_replaces(world):
    old, new = world.upload(PLAIN), world.upload(NEXT)
    meta = replace(PLAIN, resources={"site": ResourceNeed("file")})
    world.deploy(meta, num_units=0, resources={"site": GivenResource(old)})
    world.call(AttachResources("plain", {"site": GivenResource(new)}))
    assert world.call(ReadHistory(limit=1))[0].changes == (
        f"attach resource site to plain: file {old[:12]} -> file {new[:12]}",
    )
