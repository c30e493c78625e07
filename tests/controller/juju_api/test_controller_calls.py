"""Controller-wide calls, where the real client does not reach or the local cloud is not enough."""

import asyncio

import pytest

from grigri.controller.api.service import Service
from grigri.domain.charm import CharmMeta, StorageNeed
from grigri.domain.errors import Denied, Unsupported
from grigri.wire.access import GrantClouds
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel, DestroyModel, FindModels
from tests.support.accounts import add_user
from tests.support.juju_calls import Connection, error_codes, juju_call
from tests.support.simulated_volumes import SimulatedVolumes, use_storage_of
from tests.support.world import DB

CLOUD = "cloud-simulated"


def entities(*tags):
    return {"entities": [{"tag": tag} for tag in tags]}


def credentials(tag, **attributes):
    content = {"auth-type": "userpass", "attrs": attributes}
    return {"credentials": [{"tag": tag, "credential": content}]}


def test_a_models_status_names_the_storage_that_would_outlive_it(world, monkeypatch):
    use_storage_of("ec2", monkeypatch)
    world.cloud.volumes = SimulatedVolumes
    world.deploy(CharmMeta("raw", storage={"disk": StorageNeed("block")}), storage={"disk": "1G"})
    world.settle()
    asked = entities(f"model-{world.uuid}", "model-gone")
    status, gone = juju_call(world, "ModelManager.ModelStatus", asked)["models"]
    assert (status["hosted-machine-count"], status["applications"]) == (1, [{"name": "raw"}])
    assert [each["detachable"] for each in status["volumes"]] == [True]
    assert gone["error"]["code"] == "not found"


@pytest.mark.parametrize(("force", "is_gone"), [(True, True), (False, False)])
def test_a_timeout_cuts_short_only_a_forced_wait_for_hooks(world, force, is_gone):
    world.deploy(DB)
    world.settle()
    destruction = {"model-tag": f"model-{world.uuid}", "force": force, "timeout": 5 * 10**9}
    juju_call(world, "ModelManager.DestroyModels", {"models": [destruction]})
    world.run_jobs()
    assert len(world.call(FindModels())) == 2
    world.now += 6
    for _ in range(5):
        world.run_jobs()
    assert (len(world.call(FindModels())) == 1) == is_gone


def test_the_credential_that_a_model_is_shown_with_can_be_given_back(world):
    shown = juju_call(world, "ModelManager.CreateModel", {"name": "one"})["cloud-credential-tag"]
    again = juju_call(world, "ModelManager.CreateModel", {"name": "two", "credential": shown})
    assert again["cloud-credential-tag"] == shown == "cloudcred-simulated_admin_empty"
    [read] = juju_call(world, "Cloud.Credential", entities(shown))["results"]
    assert read["result"]["auth-type"] == "empty"


def test_a_credential_is_checked_without_being_stored_and_shown_without_its_secrets(world):
    tag = "cloudcred-simulated_admin_my%5fkey"
    given = credentials(tag, username="me", password="hidden")
    assert error_codes(juju_call(world, "Cloud.CheckCredentialsModels", given)) == [None]
    assert error_codes(juju_call(world, "Cloud.Credential", entities(tag))) == ["not found"]
    juju_call(world, "Cloud.AddCredentials", given)
    [read] = juju_call(world, "Cloud.Credential", entities(tag))["results"]
    assert read["result"]["attrs"] == {"username": "me"}
    assert read["result"]["redacted"] == ["password"]


def test_a_user_reaches_only_their_own_clouds_and_credentials(world):
    add_user(world, "bob")
    mine, theirs = {"user-tag": "user-bob"}, "cloudcred-simulated_admin_key"
    assert juju_call(world, "Cloud.ListCloudInfo", mine, user="bob") == {"results": []}
    world.call(GrantClouds("bob", "add-model", ("simulated",)))
    [listed] = juju_call(world, "Cloud.ListCloudInfo", mine, user="bob")["results"]
    assert listed["result"]["user-access"] == "add-model"
    for call, params in {
        "Cloud.AddCredentials": credentials(theirs),
        "Cloud.UpdateCredentialsCheckModels": credentials(theirs),
        "Cloud.Credential": entities(theirs),
        "Cloud.UserCredentials": {"user-clouds": [{"user-tag": "user-admin", "cloud-tag": CLOUD}]},
        "ModelManager.ModelDefaultsForClouds": entities(CLOUD),
    }.items():
        assert error_codes(juju_call(world, call, params, user="bob")) == ["unauthorized access"]


def test_instance_types_are_asked_for_through_a_model_in_that_region(world):
    asked = {"constraints": [{"cloud-tag": CLOUD, "region": name} for name in ("one", "two")]}
    reply = juju_call(world, "Cloud.InstanceTypes", asked)
    assert error_codes(reply) == ["not supported", "not found"]  # The simulated cloud has none.


def test_only_a_superuser_takes_a_backup_or_reads_the_controllers_model(world):
    add_user(world, "bob", "admin")
    with pytest.raises(Denied):
        juju_call(world, "Backups.Create", user="bob", model=world.uuid)
    with pytest.raises(Denied):
        juju_call(world, "ModelConfig.ModelGet", user="bob")


def test_the_controller_is_not_destroyed(world):
    before = world.dump()
    with pytest.raises(Unsupported, match="grigri destroy-controller"):
        juju_call(world, "Controller.DestroyController", {"destroy-models": True})
    assert world.dump() == before


@pytest.mark.slow
def test_summaries_are_sent_for_the_models_that_change(world):
    async def watch():
        connection = Connection(world, service=Service(world.engine))
        watcher = {"id": (await connection.send("Controller.WatchAllModelSummaries"))["watcher-id"]}

        async def news():
            async with asyncio.timeout(30):
                return (await connection.send("ModelSummaryWatcher.Next", watcher))["models"]

        first = {each["name"]: each["status"] for each in await news()}
        assert first == {"controller": "green", "default": "green", "spare": "green"}
        waiting = asyncio.create_task(news())
        await asyncio.sleep(0)
        world.call(AddMachines())
        [grown] = await waiting
        assert (grown["name"], grown["size"]["machines"]) == ("default", 1)
        world.failing_hooks.add(("db/0", "install"))
        world.deploy(DB)
        world.settle()
        [failed] = await news()
        assert (failed["status"], failed["messages"][0]["agent"]) == ("red", "db/0")
        world.call(DestroyModel(), model="spare")
        assert await news() == [{"uuid": spare, "removed": True}]

    spare = world.call(AddModel("spare")).model.uuid
    asyncio.run(watch())
