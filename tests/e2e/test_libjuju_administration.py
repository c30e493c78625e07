"""Released python-libjuju administers a controller: passwords, credentials, blocks and settings."""

import pytest
from juju.client import client
from juju.errors import JujuAPIError, JujuError

from grigri import JUJU_VERSION


async def whoami(controller):
    return (await controller.get_current_user()).username


def test_a_password_is_set_outlasts_disabling_and_is_reset(libjuju):
    login = {"username": "returning", "password": "second"}

    async def add(controller):
        user = await controller.add_user("returning", "first")
        await user.set_password("second")
        await user.disable()
        await user.enable()

    libjuju.in_controller(add)
    assert libjuju.in_controller(whoami, **login) == "returning"
    assert libjuju.in_controller(lambda it: it.reset_user_password("returning")).secret_key
    with pytest.raises(JujuAPIError, match="invalid"):
        libjuju.in_controller(whoami, **login)


def test_a_user_whose_password_is_refused_is_not_added(libjuju):
    async def scenario(controller):
        with pytest.raises(JujuError, match="the password cannot be used"):
            await controller.add_user("wordy", "x" * 1025)
        assert await controller.get_user("wordy") is None

    libjuju.in_controller(scenario)


def test_a_cloud_is_updated_and_its_credential_stored_and_revoked(libjuju, controller):
    def cloud_at(endpoint):
        return client.Cloud(type_="maas", auth_types=["oauth1"], endpoint=endpoint)

    def stored():
        return controller("credentials", "--controller", "local", "--format", "yaml")

    async def scenario(connected):
        facade = client.CloudFacade.from_connection(connected.connection())
        await connected.add_cloud("racks", cloud_at("http://127.0.0.1:1/MAAS"))
        try:
            moved = client.AddCloudArgs(cloud_at("http://127.0.0.1:2/MAAS"), name="racks")
            assert (await facade.UpdateCloud([moved])).results[0].error is None
            assert (await connected.cloud("racks")).cloud.endpoint == "http://127.0.0.1:2/MAAS"

            key = client.CloudCredential({"maas-oauth": "a:b:c"}, "oauth1")
            await connected.add_credential("spare", key, "racks")
            assert "spare" in stored()
            revoked = client.RevokeCredentialArg(tag="cloudcred-racks_admin_spare")
            assert (await facade.RevokeCredentialsCheckModels([revoked])).results[0].error is None
            assert "spare" not in stored()
        finally:
            await connected.remove_cloud("racks")

    libjuju.in_controller(scenario)


def test_the_controller_is_configured_and_tells_its_version_and_models(libjuju, shared_model):
    async def scenario(controller):
        facade = client.ControllerFacade.from_connection(controller.connection())
        assert (await facade.ControllerVersion()).version == JUJU_VERSION
        before = (await facade.ControllerConfig()).config["agent-log-rate"]
        for value in (before + 1, before):
            await facade.ConfigSet({"agent-log-rate": value})
            assert (await facade.ControllerConfig()).config["agent-log-rate"] == value
        models = client.ModelManagerFacade.from_connection(controller.connection())
        listed = (await models.ListModels(tag="user-admin")).user_models
        assert shared_model.model in [each.model.name for each in listed]

    libjuju.in_controller(scenario)


def test_every_block_is_removed_at_once(libjuju, shared_model):
    async def scenario(controller):
        await client.ControllerFacade.from_connection(controller.connection()).RemoveBlocks(True)

    shared_model("disable-command", "destroy-model")
    libjuju.in_controller(scenario)
    assert shared_model.json("disabled-commands") == []


def test_a_models_setting_is_reset(libjuju, shared_model):
    async def scenario(model):
        await model.set_config({"automatically-retry-hooks": "false"})
        facade = client.ModelConfigFacade.from_connection(model.connection())
        await facade.ModelUnset(["automatically-retry-hooks"])
        setting = (await model.get_config())["automatically-retry-hooks"]
        assert (setting.value, setting.source) == (True, "default")

    libjuju.in_model(shared_model, scenario)
