"""python-libjuju follows a model, and uses its actions, secrets, storage, offers and log."""

import asyncio
import io

import pytest
from juju.client import client
from juju.client.connection import Connection
from juju.errors import JujuAPIError, JujuError

from tests.support import libjuju
from tests.support.libjuju import in_controller, in_model
from tests.support.shell_charms import write_shell_charm

FILES = {
    "metadata.yaml": """
name: demo
provides: {out: {interface: link}}
requires: {in: {interface: link}}
storage: {cache: {type: filesystem, multiple: {range: 0-2}}}
""",
    "config.yaml": "options: {broken: {type: boolean, default: false}}",
    "actions.yaml": "greet: {description: Says hello., params: {who: {type: string}}}",
}
SCRIPT = """
case $hook in
install) open-port 80; application-version-set 1.2; juju-log installed; status-set active ready;;
config-changed) [ "$(config-get broken --format json)" = false ];;
actions/greet) action-set said="hello $(action-get who)";;
esac
"""
QUICKLY = {"idle_period": 0, "check_freq": 0.05}


@pytest.fixture(scope="module")
def charm(tmp_path_factory):
    return write_shell_charm(tmp_path_factory.mktemp("demo"), SCRIPT, FILES)


@pytest.fixture(scope="module")
def web(shared_model, shims, charm):
    shared_model("deploy", charm, "web")
    shared_model.wait()
    with libjuju.reading(shared_model, shims):
        yield shared_model


async def until(model, condition):
    await model.block_until(condition, wait_period=0.02)


def test_the_watcher_and_the_full_status_agree(web):
    async def scenario(model):
        await model.wait_for_idle(["web"], status="active", **QUICKLY)
        unit, status = model.units["web/0"], await model.get_status(["web"])
        shown = status.applications["web"].units["web/0"]
        assert (unit.workload_status_message, shown.workload_status.info) == ("ready", "ready")
        assert unit.machine.dns_name == unit.public_address == shown.public_address
        assert (shown.opened_ports, shown.workload_version) == (["80/tcp"], "1.2")
        assert model.applications["web"].data["charm-url"] == status.applications["web"].charm
        assert await unit.is_leader_from_status()
        assert not (await model.get_status(["nothing"])).applications

        asked = {"tag": unit.tag, "historyKind": "workload", "filter": {"size": 1}}
        facade = client.ClientFacade.from_connection(model.connection())
        [result] = (await facade.StatusHistory(requests=[asked])).results
        assert [each.info for each in result.history.statuses] == ["ready"]

    in_model(web, scenario)


def test_both_ways_of_waiting_raise_for_a_failed_hook(web, charm):
    web("deploy", charm, "bad", "--to", "0", "--config", "broken=true")

    async def scenario(model):
        for wait in (model.wait_for_idle, model.new_wait_for_idle):
            with pytest.raises(JujuError, match=r"bad.*error|error.*bad"):
                await wait(["bad"], status="blocked", **QUICKLY)
        await model.new_wait_for_idle(["web"], status="active", **QUICKLY)
        await asyncio.to_thread(web, "remove-application", "bad", "--force", "--no-prompt")
        await until(model, lambda: "bad" not in model.applications and "bad/0" not in model.units)

    in_model(web, scenario)


def test_actions_and_commands_give_their_results(web):
    async def scenario(model):
        unit = model.units["web/0"]
        assert await model.applications["web"].get_actions() == {"greet": "Says hello."}
        action, command = await unit.run_action("greet", who="you"), await unit.run("exit 3")
        assert action.status == "pending"
        await asyncio.gather(action.wait(), command.wait())
        assert (action.status, action.results["said"]) == ("completed", "hello you")
        assert command.results["return-code"] == 3
        with pytest.raises(ValueError, match="not found"):
            await unit.run_action("missing")
        facade = client.ActionFacade.from_connection(model.connection())
        [listed] = (await facade.ListOperations(actions=["greet"])).results
        assert listed.status == "completed"

    in_model(web, scenario)


def test_a_secret_is_added_changed_shared_and_removed(web):
    async def scenario(model):
        uri = await model.add_secret("token", ["key=one"], info="kept")
        await model.update_secret("token", ["key#base64=/w=="], new_name="renamed")
        await model.grant_secret("renamed", "web")
        [secret] = await model.list_secrets(show_secrets=True)
        assert (secret.uri, secret.label, secret.description) == (uri, "renamed", "kept")
        assert secret.value.data == {"key": "/w=="}
        assert [each.target_tag for each in secret.access] == ["application-web"]
        await model.revoke_secret("renamed", "web")
        [secret] = await model.list_secrets()
        assert (secret.value, secret.access) == (None, [])
        await model.remove_secret("renamed")
        assert await model.list_secrets() == []

    in_model(web, scenario)


def test_storage_comes_from_a_pool_and_goes(web):
    async def scenario(model):
        await model.create_storage_pool("quick", "tmpfs")
        assert "quick" in [pool["name"] for pool in await model.list_storage_pools()]
        [tag] = await model.units["web/0"].add_storage("cache", "quick", size=8)
        [shown] = await model.show_storage_details(tag)
        assert (shown["storage-tag"], shown["owner-tag"]) == (tag, "unit-web-0")
        [filesystem] = await model.list_storage(filesystem=True)
        assert (filesystem["info"].pool, filesystem["info"].size) == ("quick", 8)
        await model.remove_storage(tag, force=True, destroy_storage=True)
        await asyncio.to_thread(web.wait, "web")
        assert await model.list_storage() == []
        await model.remove_storage_pool("quick")
        assert "quick" not in [pool["name"] for pool in await model.list_storage_pools()]

    in_model(web, scenario)


def test_an_offer_is_consumed_and_related_in_another_model(web, grigri, charm):
    grigri("deploy", charm, "shop")

    async def offer(model):
        await model.create_offer("web:out")
        await until(model, lambda: "web" in model.application_offers)
        return (await model.list_offers()).results[0].offer_url

    async def consume(model):
        assert await model.consume(url, "far") == "far"
        relation = await model.integrate("shop:in", "far")
        assert relation.provides.application_name == "far"
        assert (await model.get_status()).remote_applications["far"].relations == {"out": ["shop"]}
        await model.remove_saas("far")
        await until(model, lambda: not model.remote_applications)

    async def withdraw(model):
        await model.remove_offer(url, force=True)
        await until(model, lambda: not model.application_offers)

    url = in_model(web, offer)
    in_model(grigri, consume)
    in_model(web, withdraw)


def test_the_log_is_streamed(web):
    """By the connection under `Model.debug_log`, which in 3.6.1.3 fails before it connects."""
    wanted = {"include": ["unit-web-0"], "level": "", "limit": 1000}
    wanted |= {"exclude": [], "include_module": [], "exclude_module": []}

    async def scenario(model):
        target, login = io.StringIO(), model.connection().connect_params()
        stream = await Connection.connect(**login, debug_log_conn=target, debug_log_params=wanted)
        try:
            await until(model, lambda: "installed" in target.getvalue())
            await model.units["web/0"].run("juju-log later")
            await until(model, lambda: "later" in target.getvalue())
        finally:
            await stream.close()

    in_model(web, scenario)


def test_all_models_are_watched_by_a_bounded_number_of_watchers_until_they_stop(web):
    async def scenario(controller):
        connection = controller.connection()

        async def call(facade, version, request, **more):
            message = {"type": facade, "version": version, "request": request, **more}
            return (await connection.rpc(message))["response"]

        async def watch():
            return (await call("Controller", 12, "WatchAllModels"))["watcher-id"]

        async def see(watcher, verb, name):
            while not any(
                (kind, said, each.get("name")) == ("model", verb, name)
                for kind, said, each in (await call("AllModelWatcher", 4, "Next", Id=watcher))[
                    "deltas"
                ]
            ):
                pass

        watcher = await watch()
        await see(watcher, "change", web.model)
        for verb, words in {
            "change": ("add-model", "brief", "--no-switch"),
            "remove": ("destroy-model", "brief", "--no-prompt"),
        }.items():
            await asyncio.gather(
                see(watcher, verb, "brief"), asyncio.to_thread(web.on(None), *words)
            )

        for _ in range(15):
            await watch()
        with pytest.raises(JujuAPIError, match="at most 16 watchers"):
            await watch()
        waiting = asyncio.create_task(see(watcher, "change", "never"))
        await call("AllModelWatcher", 4, "Stop", Id=watcher)
        with pytest.raises(JujuAPIError, match=r"watcher was stopped|unknown watcher"):
            await waiting
        assert await watch()

    in_controller(scenario)


@pytest.mark.parametrize("end", ["revoke", "destroy"])
def test_a_watcher_ends_with_its_users_access_and_with_its_model(web, grigri, end):
    user, anywhere = f"until-{end}", grigri.on(None)
    anywhere("add-user", user)
    anywhere("change-user-password", user, "--no-prompt", stdin="a password\n")
    anywhere("grant", user, "read", grigri.model)
    words = {
        "revoke": ("revoke", user, "read", grigri.model),
        "destroy": ("destroy-model", grigri.model, "--no-prompt"),
    }[end]

    async def scenario(model):
        login = model.connection().connect_params() | {"username": user, "password": "a password"}
        connection = await Connection.connect(**login)
        await model.disconnect()
        try:
            watcher = client.AllWatcherFacade.from_connection(connection)
            told = (await watcher.Next()).deltas
            ending = asyncio.create_task(asyncio.to_thread(anywhere, *words))
            while told[-1].data["life"] != "dead":
                told = (await watcher.Next()).deltas
            await ending
            with pytest.raises(JujuAPIError, match="not found"):
                await watcher.Next()
        finally:
            await connection.close()

    in_model(grigri, scenario)
