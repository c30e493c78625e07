from dataclasses import replace

import pytest

from grigri.domain.bases import Base
from grigri.wire.applications import AddUnits, ChooseRuntime, Deploy, RemoveApplications, SetConfig
from grigri.wire.documents import GetConfig
from grigri.wire.machines import AddMachines, SetConstraints
from grigri.wire.models import DestroyModel, GetModelConfig, SetModelConfig, Setting
from tests.support.world import DB, PLAIN

JAMMY, NOBLE = Base("ubuntu", "22.04"), Base("ubuntu", "24.04")


def test_a_unit_runs_its_first_hooks_in_order_and_settles(world):
    world.deploy(DB)
    assert world.progress().pending
    world.settle()
    expected = ["install", "ring-relation-created", "leader-elected", "config-changed", "start"]
    assert world.hook_names("db/0") == expected
    assert (world.progress().pending, world.progress().failures) == ((), ())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "plain"}, "application already exists"),
        ({"name": "Bad_Name"}, "invalid application name"),
        ({"config": {"sise": 1}}, "size"),
        ({"config": {"size": "many"}}, "many"),
        ({"constraints": "mem=lots"}, 'bad "mem" constraint'),
        ({"num_units": -1}, "number of units"),
        ({"base": "ubuntu"}, "invalid base"),
        ({"base": "ubuntu@20.04"}, "the agent needs 3.10"),
    ],
)
def test_a_refused_deploy_leaves_no_trace(world, options, cause):
    world.deploy(PLAIN)
    assert cause in world.refusal(Deploy(world.upload(PLAIN), **{"name": "second", **options}))


def test_the_base_is_the_flag_then_the_target_then_the_model_then_the_charm(world):
    charm = replace(PLAIN, bases=(NOBLE, JAMMY))
    world.call(AddMachines(base="ubuntu@22.04"))
    world.deploy(charm, name="own")
    world.deploy(charm, name="target", to=("0",))
    world.call(SetModelConfig({"default-base": "ubuntu@22.04"}))
    world.deploy(charm, name="model")
    world.deploy(charm, name="flag", base="ubuntu@24.04")
    names = ("own", "target", "model", "flag")
    assert [world.base_of(name) for name in names] == ["24.04", "22.04", "22.04", "24.04"]


def test_a_base_that_the_charm_lacks_needs_force(world):
    digest = world.upload(replace(PLAIN, bases=(NOBLE,)))
    assert "add --force" in world.refusal(Deploy(digest, base="ubuntu@22.04"))
    world.call(Deploy(digest, base="ubuntu@22.04", force=True))
    assert world.base_of("plain") == "22.04"


def test_a_charm_packed_for_another_python_is_refused_with_the_cure(world):
    error = world.refusal(Deploy(world.upload(replace(PLAIN, python="3.10"))))
    assert "packed for Python 3.10" in error and "a base that has Python 3.10" in error


def test_numbers_are_never_given_twice(world):
    world.deploy(PLAIN)
    world.call(RemoveApplications(("plain",)))
    world.settle()
    world.deploy(PLAIN)
    assert world.unit("plain/1")["machine"] == "1"


def test_nothing_is_added_to_a_model_that_is_being_destroyed(world):
    world.deploy(PLAIN)
    world.settle()
    world.call(DestroyModel())
    for request in (AddUnits("plain"), AddMachines(), Deploy(world.upload(DB))):
        assert "being destroyed" in world.refusal(request)


def test_a_unit_is_busy_from_the_commit_of_a_config_change(world):
    world.deploy(PLAIN)
    world.settle()
    world.call(SetConfig("plain", {"size": "3"}))
    assert world.unit("plain/0")["juju-status"]["current"] == "executing"
    assert world.progress().pending
    world.settle()
    assert world.hook_names("plain/0")[-2:] == ["start", "config-changed"]
    assert world.call(GetConfig("plain"))["settings"]["size"]["value"] == 3


def test_config_is_changed_whole_or_not_at_all(world):
    world.deploy(PLAIN, config={"size": 2})
    assert "nope" in world.refusal(SetConfig("plain", {"size": 5, "nope": 1}))
    world.call(SetConfig("plain", reset=("size",)))
    assert world.call(GetConfig("plain"))["settings"]["size"]["source"] == "default"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"web": {"port": 80}}, "its value is nested"),
        ({"a b": "c"}, "not the name of a setting"),
        ({f"key{n}": n for n in range(101)}, "limit of 100 unknown"),
        ({"http-proxy": "a", "juju-https-proxy": "b"}, "both legacy proxy values and juju proxy"),
        ({"egress-subnets": "10.0.0.0/8, 0.0.0.0/0"}, "would admit everybody"),
        ({"mode": "requires-prompts,lax"}, '"lax" is not a mode'),
        ({"update-status-hook-interval": "soon"}, "not a duration"),
        ({"name": "other"}, "cannot be changed"),
        ({"http-proxy": "a\nb"}, "line break"),
    ],
)
def test_bad_model_config_is_refused(world, values, cause):
    assert cause in world.refusal(SetModelConfig({"extra-info": "x", **values}))


def test_model_config_takes_its_own_output_back(world):
    world.call(SetModelConfig({"automatically-retry-hooks": "false"}))
    before = world.call(GetModelConfig())
    world.call(SetModelConfig({key: setting.value for key, setting in before.items()}))
    assert world.call(GetModelConfig()) == before
    assert before["automatically-retry-hooks"] == Setting(False, "model")


def test_later_units_keep_the_architecture_that_the_charm_was_packed_for(world):
    world.call(SetConstraints("arch=arm64"))
    world.deploy(replace(PLAIN, architectures=("arm64",)))
    world.call(SetConstraints(""))
    world.call(AddUnits("plain"))
    assert world.status()["machines"]["1"]["constraints"] == "arch=arm64"
    assert world.call(ChooseRuntime(application="plain")).arch == "arm64"
    world.call(AddMachines(constraints="arch=amd64"))
    assert "packed for arm64, not amd64" in world.refusal(AddUnits("plain", to=("2",)))
