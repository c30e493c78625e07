"""Model settings in the forms that Juju takes, and their defaults by cloud and region."""

import pytest

from grigri.domain.cloud_definitions import CloudDefinition, Region
from grigri.wire.clouds import AddCloud, RemoveCloud
from grigri.wire.details import ShowStatusLog
from grigri.wire.models import (
    AddModel,
    GetModelConfig,
    GetModelDefaults,
    SetModelConfig,
    SetModelDefaults,
)
from tests.support.world import PLAIN

RACK = CloudDefinition("rack", "simulated", (Region("one"), Region("two")))
KEY = "extra-info"


def value(world, key, model="default"):
    return world.call(GetModelConfig(), model=model)[key].value


def in_new_models(world):
    places = ("simulated/one", "rack/one", "rack/two")
    names = [f"m{next(world.numbers)}" for _ in places]
    for name, place in zip(names, places, strict=True):
        world.call(AddModel(name, place))
    return [value(world, KEY, name) for name in names]


@pytest.fixture
def rack(world):
    world.call(AddCloud(RACK))
    return world


def test_an_unknown_key_is_kept_with_the_nearest_name_until_it_is_reset(world):
    (warning,) = world.call(SetModelConfig({"automaticaly-retry-hooks": False})).warnings
    assert 'did you mean "automatically-retry-hooks"' in warning
    assert value(world, "automaticaly-retry-hooks") is False
    assert value(world, "automatically-retry-hooks") is True
    assert world.call(SetModelConfig(reset=("automaticaly-retry-hooks",))).warnings == ()
    assert "automaticaly-retry-hooks" not in world.call(GetModelConfig())
    assert "unknown" in world.call(SetModelConfig(reset=("nosuch",))).warnings[0]


@pytest.mark.parametrize(
    ("key", "given"),
    [
        ("image-metadata-defaults-disabled", True),
        ("saas-ingress-allow", "10.0.0.0/8"),
        ("syslog-host", "logs:6514"),
        ("vpc-id-force", True),
    ],
)
def test_a_key_of_jujus_that_has_no_effect_says_so(world, key, given):
    (warning,) = world.call(SetModelConfig({key: given})).warnings
    assert warning == f"the model setting {key} has no effect in grigri"
    assert value(world, key) == given


def test_a_limit_of_zero_keeps_all_history(world):
    world.deploy(PLAIN)
    world.call(SetModelConfig({"max-status-history-age": "0s", "max-status-history-size": "0"}))
    world.settle()
    request = ShowStatusLog("plain/0", ("juju-unit", "workload"))
    before = world.call(request)
    world.now += 3601
    world.settle()
    assert before and world.call(request)[: len(before)] == before


def test_two_kinds_of_proxy_are_refused_across_layers_but_one_can_replace_the_other(world):
    world.call(SetModelDefaults({"http-proxy": "http://a"}))
    other = {"juju-http-proxy": "http://b"}
    for request in (SetModelDefaults(other, region="one"), AddModel("new", config=other)):
        assert "both legacy" in world.refusal(request)
    world.call(AddModel("new"))
    assert "both legacy" in world.refusal(SetModelConfig(other), model="new")
    world.call(SetModelConfig(other | {"http-proxy": ""}), model="new")


def test_a_default_holds_only_where_it_is_set(rack):
    rack.call(SetModelDefaults({KEY: "cloud"}, cloud="rack"))
    rack.call(SetModelDefaults({KEY: "region"}, region="one", cloud="rack"))
    assert in_new_models(rack) == ["", "region", "cloud"]
    shown = rack.call(GetModelDefaults("rack"))[KEY]
    assert (shown.controller, shown.regions) == ("cloud", {"one": "region"})
    assert rack.call(GetModelDefaults("simulated"))[KEY].regions == {}
    assert 'no region "two"' in rack.refusal(SetModelDefaults({KEY: "x"}, (), "two", "simulated"))


@pytest.mark.parametrize(("region", "in_two"), [("", "all"), ("one", "")])
def test_a_default_for_all_clouds_replaces_theirs_and_can_be_reset_in_one(rack, region, in_two):
    rack.call(SetModelDefaults({KEY: "own"}, (), region, "rack"))
    rack.call(SetModelDefaults({KEY: "all"}, (), region))
    assert in_new_models(rack) == ["all", "all", in_two]
    rack.call(SetModelDefaults({}, (KEY,), region, "rack"))
    assert in_new_models(rack) == ["all", "", ""]


def test_a_clouds_defaults_go_with_it(rack):
    rack.call(SetModelDefaults({KEY: "old"}, cloud="rack"))
    rack.call(RemoveCloud("rack"))
    rack.call(AddCloud(RACK))
    assert in_new_models(rack) == ["", "", ""]
