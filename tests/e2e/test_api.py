"""The API over real TLS, as a caller other than the command line meets it."""

import pytest
import yaml

from grigri.controller.api.routes import DRY_RUN_ROUTES, ROUTES
from grigri.controller.daemon.certificates import new_authority
from grigri.domain.errors import Denied, Invalid, NotFound, Unauthenticated, Unsupported
from grigri.wire.connection import Connection, Unreachable
from grigri.wire.models import ShowController
from grigri.wire.requests import AgentRequest, send
from grigri.wire.status import Status


@pytest.fixture
def connect(controller):
    def entry(file):
        return yaml.safe_load((controller.data / file).read_text())["controllers"]["local"]

    details, account = entry("controllers.yaml"), entry("accounts.yaml")
    right = {"ca_cert": details["ca-cert"], "user": "admin", "password": account["password"]}
    opened = []

    def connect(**wrong):
        opened.append(Connection(details["api-endpoints"], **right | wrong))
        return opened[-1]

    yield connect
    for connection in opened:
        connection.close()


def test_the_account_in_the_client_files_is_let_in(connect):
    assert send(connect(), ShowController()).name == "local"


@pytest.mark.parametrize("wrong", [{"user": None}, {"password": "x"}, {"user": "machine-0@x"}])
def test_every_route_refuses_an_unknown_caller(connect, wrong):
    for route in (route for route in ROUTES if route.access != "anyone"):
        with pytest.raises(Unauthenticated):
            connect(**wrong).post(route.request.path("controller"))


def test_a_user_cannot_pass_for_an_agent(connect):
    for route in ROUTES:
        if issubclass(route.request, AgentRequest):
            with pytest.raises(Denied):
                connect().post(route.request.path())


def test_a_client_trusts_only_its_own_controllers_authority(connect):
    with pytest.raises(Unreachable, match="certificate"):
        send(connect(ca_cert=new_authority("other")[0]), ShowController())


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"selectors": 3}', b"\xff", b"[" * 100_000])
def test_a_malformed_body_is_refused_and_the_controller_serves_on(connect, body):
    connection = connect()
    with pytest.raises(Invalid):
        connection.post(Status.path("controller"), body)
    assert send(connection, Status(), "admin/controller")["model"]["name"] == "controller"


def test_what_does_not_exist_is_named(connect):
    with pytest.raises(Unsupported, match="levitate"):
        connect().post("/v1/levitate")
    with pytest.raises(NotFound, match="nowhere"):
        send(connect(), Status(), "nowhere")


def test_the_description_has_every_route(connect):
    chunks = []
    connect().download("/v1/openapi.json", chunks.append)
    described = yaml.safe_load(b"".join(chunks))["paths"]
    assert len(described) == len(ROUTES) + len(DRY_RUN_ROUTES)
    assert "/schemas/Plan" in str(described["/v1/models/{model}/plan-deploy"]["post"]["responses"])
    assert described["/v1/models/{model}/deploy"]["post"]["x-access"] == "write"
