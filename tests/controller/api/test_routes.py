"""Every route, over real HTTP, as callers who should be refused on most of them.

What each caller may use is written out here, apart from the table that it checks.
"""

import asyncio
import dataclasses
import importlib
import pkgutil
import socket
import threading
import typing
from types import NoneType
from unittest.mock import Mock

import httpx
import msgspec
import pytest
import uvicorn

import grigri.wire
from grigri import VERSION
from grigri.controller.api.application import Api
from grigri.controller.api.raw_routes import RAW_ROUTES
from grigri.controller.api.routes import ROUTES
from grigri.controller.api.service import Service
from grigri.controller.daemon.lazy_mounts import lazy_mounts
from grigri.domain.passwords import boot_password
from grigri.store.database import sqlite_url
from grigri.store.records.machines import Machine
from grigri.store.records.secrets import Secret
from grigri.store.records.tasks import Task
from grigri.wire import paths
from grigri.wire.access import GrantModel, ReadAuditLog
from grigri.wire.agent import Enrol, ReportBoot, ReportUnits, UnitProgress, Watch
from grigri.wire.applications import Integrate
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel
from grigri.wire.offers import AddOffer
from grigri.wire.requests import AgentRequest, ControllerRequest, ModelRequest
from grigri.wire.secrets import AddSecret, GrantSecret, ReadSecret
from grigri.wire.tasks import Exec
from tests.support.accounts import add_registered_user
from tests.support.waiting import eventually
from tests.support.world import DB, WEB, World

AGENT_PASSWORD = "the second machine's own"


def names(text):
    return set(text.split())


ANYONES = names("register show-authority /health")
ANY_USERS = ANYONES | names("""
    list-auth-types list-cloud-users put-credentials
    find-offers list-clouds list-credentials list-models list-nodes list-users log-in log-out
    await-snapshot list-snapshots
    find-models show-controller show-endpoints /v1/openapi.json
""")
READERS = names("""
    await-leader list-faults
    await-change await-power await-rollouts await-status list-revisions
    await-operation await-settled choose-runtime diff-bundle export-bundle get-charm-source
    get-config get-constraints get-model-config list-actions list-disabled-commands list-offers
    list-operations list-payloads list-resources list-secrets list-spaces list-ssh-keys list-storage
    get-sequences get-storage-directives list-charms list-instance-types list-units list-zones
    list-names
    list-storage-pools read-log show-application show-model show-secret show-status-log show-task
    find-charm find-leader get-annotations get-charm-in-use has-upload read-history
    show-relation
    show-agent-upgrades show-config show-unit status read-changes read-snapshot why
""")
# Nothing in these can name another machine's things, or else what does is ignored.
ANY_AGENTS = names("""
    enrol find-discarded get-controller-addresses report-boot report-drained report-keys
    report-machine report-power report-release report-units send-logs watch /health
    /v1/agent/software /v1/agent/tunnel
""")
# To a caller who may not have them, these do not exist.
HIDDEN = names("""
    grant-offers remove-credential remove-snapshot restore-snapshot revoke-offers
    /v1/agent/blobs/{digest}
""")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Machine 0 has db/0, a container, a task and a secret. Machine 1 has web/0."""
    world = World(sqlite_url(tmp_path_factory.mktemp("routes") / "store.db"))
    world.deploy(DB)
    world.deploy(WEB)
    world.call(Integrate("db", "web"))
    world.settle()
    for request in (
        AddMachines("lxd:0"),
        AddOffer("db", ("sql",)),
        AddSecret("key", {"value": "czNjcjN0"}),
        GrantSecret("key", ("db",)),
        Exec("true", units=("db/0",)),
        AddModel("shop"),
    ):
        world.call(request)
    world.call(Enrol(AGENT_PASSWORD), caller=world.agent("1").caller)
    yield world
    world.database.close()


@pytest.fixture(scope="module")
def http(world):
    servers = []

    async def serve(listener):
        api = Api(Service(world.engine), owner_only=False)
        config = uvicorn.Config(api.application(), log_config=None, lifespan="off", ws="none")
        servers.append(uvicorn.Server(config))
        await servers[0].serve([listener])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=asyncio.run, args=[serve(listener)])
        thread.start()
        eventually(lambda: servers and servers[0].started)
        with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
            yield client
        servers[0].should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def theirs(world):
    """By a field's name, something of machine 0's or of the admin's."""
    with world.engine.model(world.uuid) as model:
        (task,), (secret,) = model.pluck(Task, lambda t: t.id), model.pluck(Secret, lambda s: s.id)
    return {
        "access": "admin",
        "cloud": "simulated",
        "clouds": ["simulated"],
        "digest": world.upload(DB),
        "id": task,
        "machine": "0/lxd/0",
        "name": "simulated",
        "offers": ["admin/default.db"],
        "secret": secret,
        "unit": "db/0",
        "user": "admin",
    }


def example(kind, known):
    """The smallest value that has the shape of the type."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if dataclasses.is_dataclass(kind):
        return {
            field.name: known[field.name]
            if type(known.get(field.name)) is _plain(field.type)
            else example(field.type, known)
            for field in dataclasses.fields(kind)
            if field.name == "user" or field.default is field.default_factory
        }
    if origin is typing.Literal:
        return arguments[0]
    return None if NoneType in arguments else (origin or kind)()


def _plain(kind):
    return list if typing.get_origin(kind) is tuple else kind


def post(http, request, auth, model="admin/default"):
    return http.post(request.path(model), content=msgspec.json.encode(request), auth=auth)


def walk(http, known, auth, *, skip=frozenset(), model="admin/default"):
    """The HTTP status of each route."""
    statuses = {}
    for route in ROUTES:
        if (name := route.request.route()) not in skip:
            body = example(route.request, known)
            statuses[name] = http.post(route.request.path(model), json=body, auth=auth).status_code
    for raw in RAW_ROUTES:
        if raw.path not in skip:
            statuses[raw.path] = http.request(
                raw.method, raw.path.format(**known), auth=auth
            ).status_code
    return statuses


def not_refused(statuses, status):
    return {
        name
        for name, got in statuses.items()
        if got != status and not (got == 404 and name in HIDDEN)
    }


def stored(world):
    return {name: rows for name, rows in world.dump().items() if name != "audit_entries"}


def agent(world, machine, password):
    return f"machine-{machine}@{world.uuid}", password


def test_every_request_has_one_declared_operation():
    for module in pkgutil.iter_modules(grigri.wire.__path__, "grigri.wire."):
        importlib.import_module(module.name)
    kinds = (AgentRequest, ControllerRequest, ModelRequest)
    requests = [request.route() for kind in kinds for request in kind.__subclasses__()]
    assert sorted(route.request.route() for route in ROUTES) == sorted(requests)
    for route in ROUTES:
        assert issubclass(route.request, AgentRequest) == (route.access in ("boot", "agent"))


def test_the_server_has_no_path_that_is_not_in_the_table():
    service = Mock(Service, engine=None, authenticator=None)
    served = Api(service, owner_only=False).application(lazy_mounts(service))
    mounts = [
        "/{path:path}",
        "/model/{path:path}",
        "/model-{path:path}",
        "/register",
        "/auth/{path:path}",
        "/dashboard{path:path}",
    ]
    requests = ["/v1/models/{model}/{route}", "/{route:path}"]
    raw = [route.path for route in RAW_ROUTES]
    assert [each.path for each in served.routes] == [*mounts, paths.AGENT_CHANNEL, *requests, *raw]


def test_an_anonymous_caller_is_refused_on_every_route_that_is_not_anyones(world, http, theirs):
    before = world.dump()
    statuses = walk(http, theirs, None)
    assert {name for name, status in statuses.items() if status != 401} == ANYONES - {"register"}
    assert world.dump() == before


@pytest.mark.slow
def test_a_reader_is_refused_on_every_route_that_is_not_theirs(world, http, theirs):
    auth = "reader", add_registered_user(world, "reader", "a password")
    world.call(GrantModel("reader", "read"))
    before = stored(world)
    statuses = walk(http, theirs, auth)
    # A session cannot begin another, so log-in is refused too.
    assert not_refused(statuses, 403) == (ANY_USERS | READERS) - {"log-in"}
    assert {statuses[name] for name in READERS} <= {200, 400, 404, 409, 422}
    assert stored(world) == before
    entries = world.call(ReadAuditLog("reader", "admin/default"))
    assert "write access" in next(e.refused for e in entries if e.request == "deploy")


@pytest.mark.slow
def test_a_model_that_a_user_may_not_see_is_like_one_that_is_not_there(world, http, theirs):
    auth = "stranger", add_registered_user(world, "stranger", "a password")
    for route in ROUTES:
        if issubclass(route.request, ModelRequest):
            body = example(route.request, theirs)
            hidden, absent = (
                http.post(route.request.path(f"admin/{name}"), json=body, auth=auth)
                for name in ("shop", "ship")
            )
            assert hidden.status_code == 404, route.request
            assert hidden.text == absent.text.replace("ship", "shop")


def test_an_agent_is_refused_on_every_route_that_names_anothers_things(world, http, theirs):
    auth, before = agent(world, "1", AGENT_PASSWORD), world.dump()
    statuses = walk(http, theirs, auth, skip=ANY_AGENTS)
    assert not_refused(statuses, 403) == set()
    assert post(http, ReadSecret("web/0", theirs["secret"]), auth).status_code == 403
    post(http, ReportUnits({"db/0": UnitProgress("executing", 0)}), auth).raise_for_status()
    assert world.dump() == before
    assert list(post(http, Watch(), auth).json()["units"]) == ["web/0"]
    assert http.get(paths.blob_path(world.upload(WEB)), auth=auth).status_code == 200


def test_an_agents_password_is_worth_nothing_for_another_machine(world, http):
    assert post(http, Watch(), agent(world, "0", AGENT_PASSWORD)).status_code == 401


@pytest.mark.slow
def test_a_boot_credential_only_enrols_and_does_that_once(world, http, theirs):
    with world.engine.model(world.uuid) as model:
        token = model.one(Machine, "0").token
        boot = agent(world, "0", boot_password(model.controller.boot_key, token))
    booting = names("enrol report-boot /v1/agent/software /health")
    assert not_refused(walk(http, theirs, boot, skip=booting), 403) == set()
    first, second = "the first machine's own", "that of whoever read the user data"
    assert post(http, Enrol(first), boot).status_code == 200
    assert post(http, Enrol(first), boot).status_code == 200  # Its reply may have been lost.
    assert post(http, Enrol(second), boot).status_code == 401
    assert post(http, ReportBoot("late", "a lie"), boot).status_code == 401
    assert not_refused(walk(http, theirs, boot, skip={"enrol", "/health"}), 401) == set()
    assert post(http, Watch(), agent(world, "0", first)).status_code == 200
    assert post(http, Watch(), agent(world, "0", second)).status_code == 401


@pytest.mark.parametrize(
    ("release", "cure"),
    [("0.1.9", f"install grigri {VERSION}"), ("99.0.0", "upgrade-controller"), ("new", "")],
)
def test_a_client_of_another_release_is_refused_and_changes_nothing(world, http, release, cure):
    auth, before = ("admin", world.registration.password), world.dump()
    reply = http.post(f"{AddMachines.path('default')}@{release}", auth=auth)
    assert reply.status_code == 422 and cure in (reply.json()["error"]["cure"] or "")
    assert world.dump() == before


def test_releases_that_differ_in_their_last_number_speak_alike(world, http):
    path = f"/v1/list-models@{VERSION.rpartition('.')[0]}.99"
    assert http.post(path, auth=("admin", world.registration.password)).status_code == 200
