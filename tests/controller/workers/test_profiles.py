"""The job that gives running instances their charms' LXD profiles, in a simulation."""

from collections import deque
from dataclasses import replace

import pytest

from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.lxd_profile import LxdProfile
from grigri.wire.applications import Deploy, Refresh, RemoveApplications
from tests.support.simulated_cloud import SimulatedCloud
from tests.support.world import PLAIN, WEB

NESTING = {"security.nesting": "true"}
NESTED = replace(WEB, lxd_profile={"config": {"security.nesting": True}})


class ProfiledCloud(SimulatedCloud):
    def __init__(self):
        super().__init__()
        self.profiles = {}
        self.profile_faults = deque()

    def set_profile(self, instance_id, profile):
        if self.profile_faults:
            raise self.profile_faults.popleft()
        self.profiles[instance_id] = profile


@pytest.fixture
def lxd(world):
    """The world on a cloud of type lxd, with one machine that has no profile."""
    world.cloud = ProfiledCloud()
    with world.engine.model(world.uuid, writes=True) as model:
        model.update(model.cloud_binding, spec=replace(model.cloud_binding.spec, type="lxd"))
    world.deploy(PLAIN)
    world.settle()
    return world


def status(world):
    world.settle()
    shown = world.machine("0")["juju-status"]
    return shown["current"], shown.get("message", "")


def test_a_running_instance_follows_its_units_and_their_charms(lxd):
    def after(request):
        lxd.call(request)
        lxd.settle()
        return lxd.cloud.profiles["i-1"]

    assert after(Deploy(lxd.upload(NESTED), to=("0",))) == LxdProfile(NESTING)
    other = lxd.upload(replace(PLAIN, lxd_profile={"config": {"user.a": "b"}}))
    assert after(Refresh("plain", other)) == LxdProfile(NESTING | {"user.a": "b"})
    assert after(RemoveApplications(("web",))) == LxdProfile({"user.a": "b"})


def test_a_new_instance_is_launched_with_its_profile(lxd):
    lxd.deploy(NESTED)
    lxd.settle()
    assert lxd.cloud.specs["i-2"].profile == LxdProfile(NESTING)


def test_a_transient_failure_is_shown_until_a_retry_works(lxd):
    lxd.cloud.profile_faults.append(PassingFailure("LXD is away"))
    lxd.deploy(NESTED, to=("0",))
    assert status(lxd) == ("started", "cannot apply lxd-profile.yaml: LXD is away")
    lxd.advance(10)
    assert status(lxd) == ("started", "")
    assert lxd.cloud.profiles == {"i-1": LxdProfile(NESTING)}


def test_a_permanent_failure_is_shown_until_the_profile_changes(lxd):
    lxd.cloud.profile_faults.append(PermanentFailure("unknown key"))
    lxd.deploy(NESTED, to=("0",))
    lxd.advance(60)
    assert status(lxd) == ("started", "cannot apply lxd-profile.yaml: unknown key")
    lxd.call(Refresh("web", lxd.upload(WEB)))
    assert status(lxd) == ("started", "")
