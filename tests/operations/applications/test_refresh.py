from dataclasses import replace

import pytest

from grigri.domain.charm import Endpoint, Option, Origin
from grigri.domain.errors import GrigriError
from grigri.wire.agent import ReportUnits, UnitProgress
from grigri.wire.applications import Integrate, Refresh, Resolve
from grigri.wire.documents import GetConfig
from tests.support.world import DB, PLAIN, WEB, endpoints


def refresh(world, meta, **options):
    outcome = world.call(Refresh(meta.name, world.upload(meta), **options))
    world.settle()
    return outcome


def test_upgrade_charm_is_followed_by_config_changed(world):
    world.deploy(PLAIN)
    world.settle()
    refresh(world, PLAIN)
    assert world.hook_names("plain/0")[-3:] == ["start", "upgrade-charm", "config-changed"]
    assert world.status()["applications"]["plain"]["charm"] == "local:plain-1"


def test_settings_are_kept_where_the_new_charm_can_take_them(world):
    world.deploy(PLAIN, config={"size": 3, "note": "text"})
    options = {"size": Option("float"), "note": Option("int", 7), "new": Option("boolean")}
    with pytest.raises(GrigriError, match='"note" is now of type int, which its value is not'):
        refresh(world, replace(PLAIN, options=options))
    assert world.call(GetConfig("plain"))["settings"]["note"]["value"] == "text"
    refresh(world, replace(PLAIN, options=options), config={"new": "true", "note": None})
    settings = world.call(GetConfig("plain"))["settings"]
    assert {key: each["value"] for key, each in settings.items()} == {
        "size": 3.0,
        "note": 7,
        "new": True,
    }
    assert (
        'no option "new", so its value goes' in refresh(world, PLAIN, config={"size": 3}).notes[0]
    )


@pytest.mark.slow
def test_a_peer_endpoint_that_comes_goes_and_comes_again_has_one_relation(world):
    peers = replace(PLAIN, endpoints=endpoints(Endpoint("ring", "peer", "ring")))
    world.deploy(PLAIN, num_units=2)
    world.settle()
    for meta, count in ((peers, 1), (PLAIN, 0), (peers, 1), (peers, 1)):
        refresh(world, meta)
        assert len(world.status()["relations"]) == count
    assert world.hook_names("plain/0").count("ring-relation-joined") == 2
    assert "ring-relation-departed" not in world.hook_names("plain/0")


def test_a_unit_in_error_is_upgraded_once_it_is_resolved(world):
    world.failing_hooks.add(("plain/0", "install"))
    world.deploy(PLAIN)
    world.settle()
    refresh(world, PLAIN)
    world.failing_hooks.clear()
    world.call(Resolve(all=True))
    world.settle()
    assert world.hook_names("plain/0")[:3] == ["install", "install", "upgrade-charm"]


@pytest.mark.parametrize("request_", [Resolve(("plain/0",)), Resolve(all=True)])
def test_a_unit_can_be_resolved_while_its_hook_is_retried_automatically(world, request_):
    world.failing_hooks.add(("plain/0", "install"))
    world.deploy(PLAIN)
    world.settle()
    refresh(world, PLAIN)
    agent = world.agent("0")
    retrying = UnitProgress("executing", agent.view.revision, "running install hook")
    agent.call(ReportUnits({"plain/0": retrying}))
    assert "failed hook again" in world.refusal(Resolve(("plain/0",), retry=False))
    world.call(request_)
    world.failing_hooks.clear()
    world.settle()
    assert world.hook_names("plain/0")[:3] == ["install", "install", "upgrade-charm"]
    assert "not in an error state" in world.refusal(Resolve(("plain/0",)))


def test_a_charm_that_cannot_follow_is_refused(world):
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("web", "db"))
    bare = world.upload(replace(WEB, endpoints={}))
    assert "would break the relation" in world.refusal(Refresh("web", bare))
    assert "--switch" in world.refusal(Refresh("web", world.upload(PLAIN)))
    assert "subordinate" in world.refusal(
        Refresh("web", world.upload(replace(WEB, subordinate=True)))
    )


def test_a_charm_from_a_store_shows_its_channel_and_revision(world):
    world.deploy(PLAIN, origin=Origin("plain", 38, "latest/stable", "amd64"))
    refresh(world, PLAIN, origin=Origin("plain", 40, "2/edge", "amd64"))
    shown = world.status()["applications"]["plain"]
    keys = ("charm", "charm-origin", "charm-rev", "charm-channel")
    assert [shown[key] for key in keys] == ["plain", "charmhub", 40, "2/edge"]
