"""python-libjuju follows a model, and uses its actions, secrets, storage, offers and log."""

import asyncio
import io
import json
import ssl
from ipaddress import ip_address, ip_network

import pytest
from juju.client import client
from juju.client.connection import Connection
from juju.errors import JujuAPIError, JujuError
from juju.utils import block_until_with_coroutine
from websockets.sync.client import connect

from tests.support import libjuju
from tests.support.libjuju import in_controller, in_model
from tests.support.shell_charms import write_shell_charm
from tests.support.waiting import eventually

FILES = {
    "metadata.yaml": """
name: demo
series: [jammy]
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


async def _connect_params(model):
    return model.connection().connect_params()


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


def test_a_command_on_all_machines_is_cancelled_and_its_operation_says_so(web):
    async def scenario(model):
        facade = client.ActionFacade.from_connection(model.connection())
        enqueued = await facade.RunOnAllMachines(commands="sleep 600")
        [task] = (each.action for each in enqueued.actions)
        assert task.receiver == "machine-0"
        [cancelled] = (await facade.Cancel([client.Entity(task.tag)])).results
        assert cancelled.status in ("cancelled", "aborting")

        async def has_ended():
            [operation] = (await facade.Operations([client.Entity(enqueued.operation)])).results
            return operation.actions[0].status in ("cancelled", "aborted")

        await block_until_with_coroutine(has_ended, wait_period=0.05)

    in_model(web, scenario)


def test_an_application_a_unit_and_their_machine_are_described(web):
    async def scenario(model):
        facade = client.ApplicationFacade.from_connection(model.connection())
        application, unit = [client.Entity("application-web")], [client.Entity("unit-web-0")]
        [shown] = (await facade.ApplicationsInfo(application)).results
        assert (shown.result.charm, shown.result.principal) == ("demo", True)
        assert shown.result.endpoint_bindings["out"] == "alpha"
        [shown] = (await facade.UnitsInfo(unit)).results
        assert (shown.result.machine, shown.result.opened_ports) == ("0", ["80/tcp"])
        await model.applications["web"].set_constraints({"mem": 64})
        [held] = (await facade.GetConstraints(application)).results
        assert held.constraints.mem == 64

        subnets = await client.SubnetsFacade.from_connection(model.connection()).ListSubnets()
        address = ip_address(model.units["web/0"].public_address)
        spaces = [each.space_tag for each in subnets.results if address in ip_network(each.cidr)]
        assert spaces == ["space-alpha"]

        ssh = client.SSHClientFacade.from_connection(model.connection())
        [reached] = (await ssh.AllAddresses(unit)).results
        assert model.units["web/0"].public_address in reached.addresses

        with pytest.raises(JujuError, match=r"has no SSH key|runs as root"):  # So it has no sshd.
            await ssh.PublicKeys([client.Entity("machine-0")])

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


def test_storage_comes_from_a_pool_is_detached_and_attached_and_goes(web):
    async def settled_status(model, tag):
        await asyncio.to_thread(web.wait, "web")
        [shown] = await model.show_storage_details(tag)
        return shown["status"].status

    async def scenario(model):
        await model.create_storage_pool("quick", "tmpfs")
        assert "quick" in [pool["name"] for pool in await model.list_storage_pools()]
        [tag] = await model.units["web/0"].add_storage("cache", "quick", size=8)
        [shown] = await model.show_storage_details(tag)
        assert (shown["storage-tag"], shown["owner-tag"]) == (tag, "unit-web-0")
        [filesystem] = await model.list_storage(filesystem=True)
        assert (filesystem["info"].pool, filesystem["info"].size) == ("quick", 8)
        status = await client.ClientFacade.from_connection(model.connection()).FullStatus(
            include_storage=True
        )
        assert [each.storage_tag for each in status.storage] == [tag]
        assert [each.storage.storage_tag for each in status.filesystems] == [tag]
        assert await model.list_storage(volume=True) == status.volumes == []

        await model.units["web/0"].detach_storage(tag, force=True)
        assert await settled_status(model, tag) == "detached"
        await model.units["web/0"].attach_storage([tag])
        assert await settled_status(model, tag) == "attached"
        await model.remove_storage(tag, force=True, destroy_storage=True)
        await asyncio.to_thread(web.wait, "web")
        assert await model.list_storage() == []
        await model.remove_storage_pool("quick")
        assert "quick" not in [pool["name"] for pool in await model.list_storage_pools()]

    in_model(web, scenario)


def test_a_relation_that_came_and_went_between_two_looks_is_told_of(web, charm):
    def come_and_go():
        web("integrate", "one:in", "other")
        web("remove-relation", "one", "other")
        web.wait()

    async def scenario(model):
        for name in ("one", "other"):
            await model.deploy(charm, name, num_units=0)
        connection = await Connection.connect(**model.connection().connect_params())
        try:
            watcher, told = client.AllWatcherFacade.from_connection(connection), []
            await watcher.Next()
            await asyncio.to_thread(come_and_go)
            while "remove" not in told:
                told += [it.type for it in (await watcher.Next()).deltas if it.entity == "relation"]
            assert told == ["change", "remove"]
        finally:
            await connection.close()

    in_model(web, scenario)


def test_an_offer_is_found_shown_and_shared(web):
    web("offer", "web:out", "shared")
    web("add-user", "guest")
    url = f"admin/{web.model}.shared"

    async def scenario(controller):
        facade = client.ApplicationOffersFacade.from_connection(controller.connection())

        async def access_after(action, access):
            change = client.ModifyOfferAccess(access, action, url, "user-guest")
            assert (await facade.ModifyOfferAccess([change])).results[0].error is None
            [shown] = (await facade.ApplicationOffers(offer_urls=[url])).results
            return {each.user: each.access for each in shown.result.users}.get("guest")

        wanted = client.OfferFilter(model_name=web.model, offer_name="share")
        [found] = (await facade.FindApplicationOffers([wanted])).results
        assert (found.offer_url, found.endpoints[0].interface) == (url, "link")
        assert await access_after("grant", "consume") == "consume"
        assert await access_after("revoke", "consume") == "read"

    try:
        in_controller(scenario)
    finally:
        web("remove-offer", url)


def test_an_offer_is_consumed_and_related_in_another_model(web, grigri, charm):
    grigri("deploy", charm, "shop")

    async def offer(model):
        await model.create_offer("web:out")
        await until(model, lambda: "web" in model.application_offers)
        return (await model.list_offers()).results[0].offer_url

    def said(model):
        far = model.remote_applications.get("far")
        return far and far.data["status"]["message"]

    async def consume(model):
        assert await model.consume(url, "far") == "far"
        await until(model, lambda: said(model) == "ready")
        for message in ("busy", "ready"):
            await asyncio.to_thread(web, "exec", "--unit", "web/0", f"status-set active {message}")
            await until(model, lambda message=message: said(model) == message)
        relation = await model.integrate("shop:in", "far")
        assert relation.provides.application_name == "far"
        assert (await model.get_status()).remote_applications["far"].relations == {"out": ["shop"]}

    async def suspend(model):
        facade = client.ApplicationFacade.from_connection(model.connection())
        (connection,) = (await model.list_offers()).results[0].connections
        for suspended, shown in ((True, ("suspended", "audit")), (False, ("joined", ""))):
            change = client.RelationSuspendedArg("audit", connection.relation_id, suspended)
            assert (await facade.SetRelationsSuspended(args=[change])).results[0].error is None
            await asyncio.to_thread(web.wait)  # It is suspending until the units have left.
            statuses = {each.id_: each.status for each in (await model.get_status()).relations}
            status = statuses[connection.relation_id]
            assert (status.status, status.info) == shown

    async def leave(model):
        await model.remove_saas("far")
        await until(model, lambda: not model.remote_applications)

    async def withdraw(model):
        await model.remove_offer(url, force=True)
        await until(model, lambda: not model.application_offers)

    url = in_model(web, offer)
    in_model(grigri, consume)
    grigri.wait()
    in_model(web, suspend)
    in_model(grigri, leave)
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


def test_the_logs_query_chooses_its_records(web):
    lines = ("-l INFO first", "-l WARNING second", "-l ERROR third")
    web("exec", "--unit", "web/0", "; ".join(f"juju-log {line}" for line in lines))
    known = in_model(web, _connect_params)
    trust = ssl.create_default_context(cadata=known["cacert"])
    trust.check_hostname = False
    login = f"user-{known['username']}:{known['password']}"
    url = f"wss://{login}@{known['endpoint']}/model/{known['uuid']}/log"

    def streamed(query):
        with connect(f"{url}?{query}", ssl=trust, proxy=None) as socket:
            return [json.loads(text) for text in socket]

    def said(query):
        opening, *records = streamed(f"noTail=true&{query}")
        assert opening == {}
        return [record["msg"] for record in records]

    own = "includeEntity=unit-web-*&includeModule=unit.web/0.juju-log&level=WARNING"
    eventually(lambda: said(own) == ["second", "third"])
    assert said(f"{own}&backlog=1") == ["third"]
    assert said(f"{own}&backlog=1&replay=true") == ["second", "third"]
    assert said(f"{own}&excludeEntity=unit-web-0") == said(f"{own}&excludeModule=unit") == []
    assert said(f"{own}&maxLines=1") == ["third"]
    assert said(f"{own}&maxLines=1&replay=true") == ["second"]
    assert said(f"{own}&startTime=2999-01-01T00:00:00Z") == []
    for query, cause in {"level=LOUD": "level", "backlog=-1": "negative", "odd=1": "odd"}.items():
        [refusal] = streamed(query)
        assert cause in refusal["error"]["message"]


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
