"""What Juju's API refuses, through a plain WebSocket client. The `controller` fixture reads the
controller's log for tracebacks when it ends."""

import contextlib
import json
import random
import ssl

import pytest
import yaml
from msgspec import inspect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from grigri.controller.daemon.server import MAX_MESSAGE_BYTES
from grigri.controller.juju_api.catalog import all_facades
from grigri.controller.juju_api.rpc import MAX_LOGIN_BYTES

VERSIONS = {facade.name: facade.versions[-1] for facade in all_facades()}
UNAUTHORIZED = "unauthorized access"


class Line:
    def __init__(self, socket):
        self.socket = socket

    def __call__(self, call, params=None, **more):
        facade, method = call.split(".")
        frame = {"request-id": 1, "type": facade, "request": method, "params": params}
        self.socket.send(json.dumps(frame | {"version": VERSIONS.get(facade, 1)} | more))
        return json.loads(self.socket.recv(120))

    def log_in(self, user, password):
        return self("Admin.Login", {"auth-tag": f"user-{user}", "credentials": password})


def entry(command, file):
    return yaml.safe_load((command.data / file).read_text())["controllers"]["local"]


def uuid_of(command, model):
    return entry(command, "models.yaml")["models"][f"admin/{model}"]["uuid"]


@contextlib.contextmanager
def opened(command, model=None, *, as_admin=False):
    details = entry(command, "controllers.yaml")
    trust = ssl.create_default_context(cadata=details["ca-cert"])
    trust.check_hostname = False
    port = details["api-endpoints"][0].rpartition(":")[2]
    path = f"/model/{uuid_of(command, model)}/api" if model else "/api"
    with connect(f"wss://127.0.0.1:{port}{path}", ssl=trust, proxy=None) as socket:
        line = Line(socket)
        if as_admin:
            assert "error" not in line.log_in("admin", entry(command, "accounts.yaml")["password"])
        yield line


def add_reader(command, name):
    command("add-user", name)
    command("change-user-password", name, "--no-prompt", stdin="first\n")
    command("grant", name, "read", command.model)


def test_only_a_login_is_served_before_the_login(shared_model):
    with opened(shared_model, shared_model.model) as line:
        assert line("ModelConfig.ModelGet")["error"] == "not logged in"
        assert line.log_in("admin", "wrong")["error-code"] == UNAUTHORIZED
        assert line("Pinger.Ping")["error"] == "not logged in"
        password = entry(shared_model, "accounts.yaml")["password"]
        reply = line.log_in("admin", password)["response"]
        assert line.log_in("admin", password)["error"] == "already logged in"
    access = reply["user-info"]["controller-access"], reply["user-info"]["model-access"]
    assert access == ("superuser", "admin")
    ports = {
        it.rpartition(":")[2] for it in entry(shared_model, "controllers.yaml")["api-endpoints"]
    }
    assert {str(server["port"]) for [server] in reply["servers"]} == ports


@pytest.mark.parametrize(
    "frame",
    ["", "{", "[]", '{"request-id": "one"}', b"\xff", "[" * 50_000],
    ids=["empty", "cut", "list", "id", "binary", "deep"],
)
def test_what_is_no_call_ends_the_connection(controller, frame):
    with opened(controller, as_admin=True) as line, pytest.raises(ConnectionClosed) as closed:
        line.socket.send(frame)
        line.socket.recv(60)
    assert closed.value.rcvd.code == 1007


@pytest.mark.parametrize("as_admin, limit", [(False, MAX_LOGIN_BYTES), (True, MAX_MESSAGE_BYTES)])
def test_an_oversized_call_ends_the_connection(controller, as_admin, limit):
    with opened(controller, as_admin=as_admin) as line, pytest.raises(ConnectionClosed):
        line.log_in("admin", "x" * limit)


def test_what_is_not_served_is_reported_as_not_supported(shared_model):
    with opened(shared_model, shared_model.model, as_admin=True) as line:
        unknown = line("Uniter.Life")
        assert unknown["error-code"] == "not supported" and "Uniter.Life" in unknown["error"]
        assert "use version 3" in line("ModelConfig.ModelGet", version=1)["error"]
        assert "connect to a controller" in line("Cloud.Clouds")["error"]
        assert "connect to a controller" in line("Cloud.Clouds", version=0)["error"]
        assert 'parameter "colour"' in line("ModelConfig.ModelGet", {"colour": "red"})["error"]
        assert "$.keys" in line("ModelConfig.ModelUnset", {"keys": 1})["error"]
        assert line("Pinger.Ping") == {"request-id": 1, "response": {}}


def test_a_reader_reads_their_own_model_and_no_more(shared_model):
    add_reader(shared_model, "reader")
    with opened(shared_model, shared_model.model) as line:
        assert line.log_in("reader", "first")["response"]["user-info"]["model-access"] == "read"
        change = {"config": {"automatically-retry-hooks": False}}
        assert line("ModelConfig.ModelSet", change)["error-code"] == UNAUTHORIZED
        config = line("ModelConfig.ModelGet")["response"]["config"]
        assert config["automatically-retry-hooks"]["value"] is True
    with opened(shared_model, "controller") as line:
        assert "error" in line.log_in("reader", "first")
        assert line("ModelConfig.ModelGet")["error"] == "not logged in"
    with opened(shared_model) as line:
        line.log_in("reader", "first")
        listed = line("Controller.AllModels")["response"]["user-models"]
        assert [each["model"]["name"] for each in listed] == [shared_model.model]
        other = {"entities": [{"tag": f"model-{uuid_of(shared_model, 'controller')}"}]}
        assert list(line("ModelManager.ModelInfo", other)["response"]["results"][0]) == ["error"]
        assert line("ModelManager.ListModels", {"tag": "user-admin"})["error-code"] == UNAUTHORIZED


def test_a_changed_password_ends_every_connection_but_the_one_that_changed_it(shared_model):
    add_reader(shared_model, "changer")
    with opened(shared_model) as own, opened(shared_model) as other:
        own.log_in("changer", "first")
        assert "error" not in other.log_in("changer", "first")
        own("UserManager.SetPassword", {"changes": [{"tag": "user-changer", "password": "second"}]})
        assert "error" not in own("Controller.AllModels")
        assert other("Controller.AllModels")["error-code"] == UNAUTHORIZED


WORDS = ("", "x", "-", "0", "x/0", "x:y", "\0", "\n", "é" * 300, "../x", "%s", "9" * 30, "x=y")
KINDS = ("application", "unit", "machine", "model", "user", "cloud", "space", "action", "storage")
TEXTS = (*WORDS, *(f"{kind}-{name}" for kind in KINDS for name in ("x", "x-0", "0", "\0")))
NUMBERS = (0, -1, 1, 2**31, 2**63, -(2**70))


def junk(chance, shape):
    """Mostly of the right shape, so that it gets past the reading of the parameters."""
    some = range(chance.choice((0, 1, 1, 1, 2)))
    match shape if chance.random() > 0.03 else None:
        case inspect.StructType(fields=fields):
            given = (each for each in fields if each.required or chance.random() < 0.6)
            return {each.encode_name: junk(chance, each.type) for each in given}
        case inspect.CollectionType(item_type=item):
            return [junk(chance, item) for _ in some]
        case inspect.DictType(value_type=value):
            return {chance.choice(WORDS): junk(chance, value) for _ in some}
        case inspect.UnionType(types=types):
            return junk(chance, chance.choice(types))
        case inspect.LiteralType(values=values):
            return chance.choice(values)
        case inspect.StrType():
            return chance.choice(chance.choice((WORDS, TEXTS)))
        case inspect.IntType() | inspect.FloatType():
            return chance.choice(NUMBERS)
        case inspect.BoolType():
            return chance.random() < 0.5
    return chance.choice((None, True, 1.5, [], [[]], {"x": {}}, *NUMBERS, *WORDS))


def test_junk_parameters_never_fault_the_controller(fresh, tmp_path):
    (tmp_path / "store").mkdir()
    fresh("bootstrap", "local", "local")
    fresh("add-model", "junk", "--config", f"charmhub-url={tmp_path / 'store'}")
    with opened(fresh, as_admin=True) as outer, opened(fresh, "junk", as_admin=True) as inner:
        for facade in all_facades():
            line = outer if facade.root == "controller" else inner
            for method, (_, kind) in facade.methods.items():
                call = f"{facade.name}.{method}"
                chance, shape = random.Random(call), inspect.type_info(kind)
                for _ in range(12 if shape.fields else 1):
                    params = junk(chance, shape)
                    reply = line(call, params if isinstance(params, dict) else {"x": params})
                    assert "does not serve" not in reply.get("error", ""), call
    log = (fresh.data / "controllers/local/controller.log").read_text()
    assert "Traceback" not in log, log
