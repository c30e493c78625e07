"""Released python-libjuju on the client files: models, users, clouds and settings."""

import socket

import pytest
import yaml
from juju.client import client
from juju.errors import JujuError

from grigri.client import hosted
from grigri.client.ssh.login import new_key_pair
from tests.support.libjuju import reading
from tests.support.waiting import eventually


def model_names(command):
    return {model["short-name"] for model in command.json("models")["models"]}


def test_a_model_made_by_either_client_is_used_by_the_other(libjuju, grigri):
    async def add(controller):
        model = await controller.add_model("by-libjuju", config={"logging-config": "<root>=DEBUG"})
        info = model.info
        assert (await model.get_ssh_key()).results[0].result is None
        await model.disconnect()
        assert {"controller", grigri.model, "by-libjuju"} <= set(await controller.list_models())
        return info

    async def identify(model):
        return model.info.uuid

    info, added = libjuju.in_controller(add), grigri.on("by-libjuju")
    assert (info.owner_tag, info.life, info.users[0].access) == ("user-admin", "alive", "admin")
    assert libjuju.in_model(added, identify) == info.uuid
    assert added("model-config", "logging-config").strip() == "<root>=DEBUG"
    assert "juju-client-key" in added("ssh-keys")
    libjuju.in_controller(lambda controller: controller.destroy_model("by-libjuju"))
    eventually(lambda: "by-libjuju" not in model_names(grigri))


def test_a_models_settings_keys_spaces_and_blocks(libjuju, grigri, tmp_path):
    new_key_pair(str(tmp_path / "key"), "me@laptop")
    key = (tmp_path / "key.pub").read_text().strip()

    async def scenario(model):
        assert "extra-info" not in await model.get_config()
        await model.set_config({"automatically-retry-hooks": "false", "extra-info": "ours"})
        assert (await model.get_config())["extra-info"].value == "ours"
        setting = (await model.get_config())["automatically-retry-hooks"]
        assert (setting.value, setting.source) == (False, "model")
        await model.set_constraints({"cores": 1, "mem": 512})
        assert await model.get_constraints() == {"cores": 1, "mem": 512}

        await model.add_ssh_key("admin", key)
        assert (await model.get_ssh_key(True)).results[0].result == [key]
        await model.remove_ssh_key("admin", key)
        assert not (await model.get_ssh_key()).results[0].result

        await model.add_space("back")
        spaces = client.SpacesFacade.from_connection(model.connection())
        await spaces.RenameSpace([client.RenameSpaceParams("space-back", "space-rear")])
        assert {space.name for space in await model.get_spaces()} == {"alpha", "rear"}

        blocks = client.BlockFacade.from_connection(model.connection())
        await blocks.SwitchBlockOn(type_="BlockChange", message="frozen")
        assert [it.result.type_ for it in (await blocks.List()).results] == ["BlockChange"]
        with pytest.raises(JujuError, match="frozen"):
            await model.add_space("front")
        await blocks.SwitchBlockOff(type_="BlockChange")
        await model.add_space("front")

    libjuju.in_model(grigri, scenario)


def test_a_user_is_added_granted_disabled_and_removed(libjuju, grigri):
    async def scenario(controller):
        assert await controller.get_user("passing") is None
        user = await controller.add_user("passing")
        assert user.secret_key
        assert await controller.list_models("passing") == []
        await user.grant("read", model_name=grigri.model)
        assert await controller.list_models("passing") == [grigri.model]
        assert await user.grant("superuser") and not await user.grant("login")
        await user.disable()
        seen = await controller.get_user("passing")
        assert (seen.disabled, seen.access) == (True, "")  # as in Juju
        await controller.remove_user("passing")
        assert "passing" not in [each.username for each in await controller.get_users(True)]

    libjuju.in_controller(scenario)


def test_the_controllers_own_cloud_stays_the_default(libjuju):
    async def scenario(controller):
        own = await controller.get_cloud()
        given = client.Cloud(type_="lxd", auth_types=["certificate"])
        assert (await controller.add_cloud("a-first", given)).type_ == "lxd"
        assert await controller.get_cloud() == own
        paths = client.CloudCredential(auth_type="certificate", attrs={"client-key": "~/key.pem"})
        with pytest.raises(JujuError, match="client-key is a file"):
            await controller.add_credential("mine", paths, "a-first")
        await controller.remove_cloud("a-first")
        assert list((await controller.clouds()).clouds) == [f"cloud-{own}"]

    libjuju.in_controller(scenario)


def test_only_the_command_refuses_to_revoke_from_an_absent_application(libjuju, grigri):
    grigri("add-secret", "token", "key=value")
    libjuju.in_model(grigri, lambda model: model.revoke_secret("token", "gone"))
    assert '"gone" not found' in grigri.run("revoke-secret", "token", "gone").stderr


def test_the_controller_tells_its_settings_and_addresses(libjuju, controller):
    known = yaml.safe_load((controller.data / "controllers.yaml").read_text())["controllers"]

    async def scenario(connected):
        facade = client.ControllerFacade.from_connection(connected.connection())
        config = (await facade.ControllerConfig()).config
        assert config["controller-uuid"] == known["local"]["uuid"]
        [info] = (await connected.info()).results
        assert info.cacert == known["local"]["ca-cert"]
        assert connected.connection().endpoint in info.addresses
        for host, _, port in (address.rpartition(":") for address in info.addresses):
            socket.create_connection((host, int(port))).close()
        [access] = (await facade.GetControllerAccess([client.Entity("user-admin")])).results
        assert access.result.access == "superuser"

    libjuju.in_controller(scenario)


def test_the_shim_readies_a_session_and_a_stopped_controller(libjuju, fresh, tmp_path):
    async def whoami(controller):
        return (await controller.get_current_user()).username

    fresh("bootstrap", "local", "local")
    fresh("change-user-password", "--no-prompt", stdin="a chosen password\n")
    hosted.stop(str(fresh.data / "controllers/local"))

    lines = fresh("juju-shim", tmp_path / "shims", "--env").splitlines()
    assert lines == [f'export PATH={tmp_path}/shims:"$PATH"', f"export JUJU_DATA={fresh.data}"]
    with reading(fresh, tmp_path / "shims"):
        assert libjuju.in_controller(whoami) == "admin"
        fresh("logout")
        fresh("login", "-u", "admin", "--no-prompt", stdin="a chosen password\n")
        assert libjuju.in_controller(whoami) == "admin"
