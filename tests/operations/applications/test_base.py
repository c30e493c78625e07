import pytest

from grigri.domain.bases import Runtime, parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Unavailable
from grigri.wire.applications import SetBase
from grigri.wire.charms import GetCharmInUse
from grigri.wire.models import SetModelConfig
from grigri.wire.snapshot import ReadSnapshot
from tests.support.plans import ask_for_plan

HOST, JAMMY, NOBLE = map(parse_base, ("debian@12", "ubuntu@22.04", "ubuntu@24.04"))


@pytest.mark.parametrize("bases", [(JAMMY, NOBLE), ()])
def test_the_base_stays_the_one_asked_for_where_the_hosts_runs_instead(world, monkeypatch, bases):
    host = Runtime(HOST, "3.11", "amd64", stands_in=True)
    monkeypatch.setattr(world.cloud, "runtime", lambda _base: host)
    world.call(SetModelConfig({"substitute-host-base": True}))
    world.deploy(CharmMeta("blog", bases=bases), base=str(JAMMY))
    assert world.status()["applications"]["blog"]["base"]["name"] == HOST.name
    assert world.call(GetCharmInUse("blog")).base == JAMMY
    assert world.call(ReadSnapshot(asked_bases=True)).applications["blog"].asked_base == JAMMY
    plan = ask_for_plan(world, SetBase("blog", str(NOBLE)))
    assert list(plan.changes) == [f"set blog asked-base: {JAMMY} -> {NOBLE}"]
    world.call(SetBase("blog", str(NOBLE)))
    assert world.call(GetCharmInUse("blog")).base == NOBLE


def test_status_works_while_the_cloud_cannot_say_what_it_runs(world, monkeypatch):
    def refuse(_base):
        raise Unavailable("the cloud is away")

    world.deploy(CharmMeta("blog"))
    monkeypatch.setattr(world.cloud, "runtime", refuse)
    assert list(world.status()["applications"]) == ["blog"]
