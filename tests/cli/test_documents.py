"""The keys and types of what reading commands print, beside those of Juju 3.6's structs.

The command line is real, and its requests go to the simulation. grigri may print further keys.
"""

import hashlib
import json
import re
from dataclasses import replace

import pytest
import yaml

from grigri.client import Client, ClientFiles
from grigri.domain.charm import Action, ResourceNeed, StorageNeed
from grigri.domain.network import NetworkInterface
from grigri.store.database import sqlite_url
from grigri.store.records.machines import Machine
from grigri.wire.access import DisableCommands
from grigri.wire.applications import Deploy, Integrate
from grigri.wire.networks import Expose
from grigri.wire.nodes import ListNodes, NodeInfo, NodeList
from grigri.wire.payloads import RegisterPayload
from grigri.wire.resources import GivenResource
from grigri.wire.secrets import AddSecret, GrantSecret
from grigri.wire.status import Status
from grigri.wire.tasks import RunAction
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, WEB, World

pytestmark = pytest.mark.slow

RFC3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
GO_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [-+]\d{4} \S+")
STATUS_TIME = re.compile(r"\d\d \w{3} \d{4} \d\d:\d\d:\d\d(Z|[-+]\d\d:\d\d)")
NUMBER = re.compile(r"\d+")
EACH = "*"  # stands for every key of a map that is not empty


def texts(names):
    return dict.fromkeys(names.split(), str)


STATUS = {"current": str, "since": STATUS_TIME}
BASE = texts("name channel")
ENDPOINTS = {EACH: texts("interface role")}
INTERFACE = texts("mac-address space gateway") | {"ip-addresses": [str], "is-up": bool}
MACHINE = texts("hostname dns-name instance-id hardware") | {
    **dict.fromkeys(("machine-status", "modification-status"), STATUS),
    "juju-status": STATUS | {"version": str},
    "ip-addresses": [str],
    "base": BASE,
    "network-interfaces": {EACH: INTERFACE},
}
UNIT = {"workload-status": STATUS, "juju-status": STATUS, "machine": NUMBER, "public-address": str}
APPLICATION = texts("charm charm-origin charm-name") | {
    "base": BASE,
    "charm-rev": int,
    "exposed": bool,
    "application-status": STATUS,
    "relations": {EACH: [texts("related-application interface scope")]},
    "units": {EACH: UNIT},
    "endpoint-bindings": {EACH: str},
}
MODEL = {
    **texts("name short-name model-uuid model-type controller-uuid controller-name owner cloud"),
    **texts("region type life sla agent-version"),
    "is-controller": bool,
    "status": texts("current since"),
}
USER = texts("user-name display-name access date-created last-connection")
HELD = {"units": {EACH: texts("machine location life")}}
STORAGE = texts("kind life") | {"status": STATUS, "persistent": bool, "attachments": HELD}
BACKING = texts("provider-id storage pool life") | {"size": int, "status": STATUS}
MOUNT = {"mount-point": str, "read-only": bool, "life": str}
FILESYSTEM = BACKING | {"attachments": HELD | {"machines": {EACH: MOUNT}}}
VOLUME = BACKING | {"persistent": bool, "attachments": {"machines": {EACH: {"read-only": bool}}}}
SECRET = {"revision": int, "owner": "<model>", "name": str, "created": RFC3339, "updated": RFC3339}
OFFER = {"endpoints": ENDPOINTS, "users": {EACH: texts("display-name access")}}
CONNECTION = texts("source-model-uuid username endpoint") | {
    "relation-id": int,
    "status": texts("current since"),
}
TIMING = {"timing": {"enqueued": GO_TIME}}
OPERATION = texts("summary status") | {
    "action": {"name": str, "parameters": dict},
    "tasks": {EACH: texts("host status") | TIMING},
    **TIMING,
}
SUBNET = {"type": "ipv4", "status": "in-use", "zones": list}
RESOURCE = texts("name type path fingerprint origin") | {"size": int, "used": bool}
CONTROLLER = texts("ca-cert cloud region agent-version") | {"api-endpoints": [str]}
RELATION = texts("endpoint related-endpoint") | {"relation-id": int, "application-data": dict}

# In the order in which they are run.
BOTH = {
    "status": {
        "model": texts("name type controller cloud region version sla") | {"model-status": STATUS},
        "machines": {"0": MACHINE},
        "applications": {EACH: APPLICATION},
        "offers": {EACH: texts("application charm") | {"total-connected-count": int}},
        "storage": {"storage": {EACH: STORAGE}},
        "controller": {"timestamp": str},
    },
    "status -m shop": {
        "application-endpoints": {
            EACH: {"url": "admin/default.db", "endpoints": ENDPOINTS, "relations": {EACH: [str]}}
        }
    },
    "machines": {"model": "default", "machines": {"0": MACHINE}},
    "show-machine 0": {"model": "default", "machines": {EACH: MACHINE}},
    "show-application web": {
        "web": texts("charm base life")
        | dict.fromkeys(("principal", "exposed", "remote"), bool)
        | {"constraints": {"mem": 1024}, "exposed-endpoints": {"": {"expose-to-cidrs": [str]}}}
    },
    "show-unit web/0": {
        "web/0": texts("machine public-address charm life")
        | {"opened-ports": list, "leader": bool}
        | {
            "relation-info": [
                RELATION | {"related-units": {EACH: {"in-scope": True, "data": dict}}}
            ]
        }
    },
    "show-status-log db/0": [texts("status type") | {"since": RFC3339}],
    "show-status-log --type model": [{"status": "available", "type": "model", "since": RFC3339}],
    "config web": texts("application charm")
    | {"application-config": {"trust": {"type": "bool", "value": bool}}, "settings": dict},
    "constraints web": {"mem": 1024},
    "resources web": {
        "resources": [
            RESOURCE
            | {"resourceid": "web/site", "applicationId": "web", "revision": "0"}
            | {"timestamp": RFC3339, "username": "admin"}
            | {"fingerprint": hashlib.sha384(repr(DB).encode()).hexdigest()}
        ]
    },
    "resources -m shop web2": {
        "resources": [RESOURCE | {"revision": "-", "timestamp": "0001-01-01T00:00:00Z"}]
    },
    "payloads": [texts("unit machine id type payload-class status")],
    "actions web": {"greet": str},
    "operations": {EACH: OPERATION},
    "show-operation 1": OPERATION,
    "show-task 2": {"id": "2", "unit": "web/0", "status": str, **TIMING},
    "cancel-task 2": {"actions": [texts("action id unit status") | {"completed at": str}]},
    "secrets": {EACH: SECRET},
    "show-secret key": {EACH: SECRET | {"access": [texts("target scope role")]}},
    "show-secret key --revisions": {
        EACH: {"revisions": [{"revision": int, "backend": str, "created": RFC3339}]}
    },
    "storage": {
        "storage": {EACH: STORAGE},
        "filesystems": {"1/0": FILESYSTEM | {"volume": "1/0"}},
        "volumes": {"1/0": VOLUME},
    },
    "storage --volume": {"volumes": {"1/0": VOLUME}},
    "show-storage files/0": {"files/0": STORAGE},
    "storage-pools": {EACH: {"provider": str}},
    "offers": {
        "db": texts("application store charm offer-url") | OFFER | {"connections": [CONNECTION]}
    },
    "show-offer default.db": {"test:admin/default.db": OFFER | {"access": str}},
    "find-offers": {"test:admin/default.db": OFFER | {"access": str}},
    "spaces": {"spaces": [{"id": "0", "name": "alpha", "subnets": {EACH: SUBNET}}]},
    "subnets": {"subnets": {EACH: SUBNET | {"space": "alpha"}}},
    "show-space alpha": {
        "space": {"id": "0", "subnets": [texts("cidr space-id space-name") | {"vlan-tag": int}]},
        "applications": [str],
        "machine-count": int,
    },
    "models": {"models": [MODEL | texts("access last-connection")], "current-model": "default"},
    "models --exact-time": {"models": [{"status": {"since": GO_TIME}}]},
    "show-model": {
        "default": MODEL
        | {"users": {EACH: texts("display-name access last-connection")}}
        | {"machines": {"0": {"cores": 2}}}
        | {"secret-backends": {"internal": {"num-secrets": 1, "status": "active"}}}
        | {"supported-features": [texts("name description version")]}
    },
    "show-controller": {
        "test": {
            "details": CONTROLLER | texts("controller-model-version ca-fingerprint"),
            "controller-machines": {EACH: texts("instance-id ha-status")},
            "models": {"default": {"machine-count": 2, "core-count": int}},
            "current-model": "admin/default",
            "account": texts("user access"),
        }
    },
    "controllers --refresh": {
        "controllers": {
            "test": CONTROLLER
            | texts("current-model user access recent-server")
            | {"model-count": int, "machine-count": int}
        },
        "current-controller": "test",
    },
    "users": [USER],
    "users default": {EACH: texts("display-name access last-connection")},
    "show-user --exact-time": USER | {"date-created": GO_TIME},
    "whoami": texts("controller model user"),
    "disabled-commands": [texts("command-set message")],
    "disabled-commands --all": [texts("name model-uuid owner") | {"disabled-commands": [str]}],
}
ONLY = {
    "json": {
        "show-unit web/0": {
            "web/0": {"relation-info": [{"local-unit": {"in-scope": False, "data": None}}]}
        },
        "show-secret key --reveal": {EACH: {"checksum": str, "content": {"Data": {"pin": "b"}}}},
        "show-controller": {"test": {"details": {"uuid": str}, "models": {EACH: {"uuid": str}}}},
        "controllers --refresh": {
            "controllers": {"test": {"uuid": str, "controller-machines": {"Active": 2, "Total": 3}}}
        },
    },
    "yaml": {
        "show-secret key --reveal": {EACH: {"checksum": str, "content": {"pin": "b"}}},
        "show-controller": {
            "test": {"details": {"controller-uuid": str}, "models": {EACH: {"model-uuid": str}}}
        },
        "controllers --refresh": {
            "controllers": {
                "test": {"controller-uuid": str, "controller-machines": {"active": 2, "total": 3}}
            }
        },
    },
}


def differences(found, shape, place):
    if isinstance(shape, dict) and isinstance(found, dict) and found:
        for key, part in shape.items():
            for name in found if key == EACH else [key]:
                if name in found:
                    yield from differences(found[name], part, f"{place}.{name}")
                else:
                    yield f"{place}.{name} is missing"
    elif isinstance(shape, list) and isinstance(found, list) and found:
        for each in found:
            yield from differences(each, shape[0], f"{place}[]")
    elif not fits(found, shape):
        yield f"{place} is {found!r}, not {shape!r}"


def fits(value, shape):
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and shape.fullmatch(value)
    return type(value) is shape or (type(value), value) == (type(shape), shape)


@pytest.fixture(scope="module")
def full_world(tmp_path_factory):
    world = World(sqlite_url(tmp_path_factory.mktemp("store") / "store.db"))
    relate_db_to_web(world)
    web = replace(
        WEB,
        resources={"site": ResourceNeed("file", "site.tar")},
        actions={"greet": Action("Greets", {"type": "object", "properties": {}})},
    )
    world.call(Deploy(world.upload(web), name="web2", num_units=0), model="shop")
    world.deploy(
        replace(web, storage={"files": StorageNeed("filesystem")}),
        constraints="mem=1G",
        storage={"files": "loop,16M"},
        resources={"site": GivenResource(world.upload(DB))},
    )
    for request in Integrate("db", "web"), Expose("web"), AddSecret("key", {"pin": "Yg=="}):
        world.call(request)
    world.settle()
    world.agent("1").call(RegisterPayload("web/0", "site", "docker", "id"))
    world.call(RunAction(("web/0",), "greet"))
    world.call(GrantSecret("key", ("web",)))
    world.call(DisableCommands("destroy-model", "It is in use"))
    nic = NetworkInterface("02:00:00:00:00:01", ("10.0.0.9/16",), gateway="10.0.0.1")
    facts = {"hardware": {"cores": "2"}, "interfaces": {"eth0": nic}}
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Machine, facts, id="0")
    yield world
    world.database.close()


@pytest.fixture
def grigri(full_world, run, monkeypatch):
    def call(client, request):
        if isinstance(request, ListNodes):  # The simulation has no nodes.
            states = "ha-enabled", "ha-enabled", "ha-pending"
            return NodeList(tuple(NodeInfo(str(n), s, False, (), 0) for n, s in enumerate(states)))
        return full_world.call(request, model=client.model.removeprefix("admin/"))

    def call_route(client, _route, selectors):
        return json.loads(json.dumps(call(client, Status(tuple(selectors)))))

    def connect(client, files, controller, model=""):
        client.files, client.controller, client.model = files, controller, model

    for name, method in {"__init__": connect, "call": call, "call_route": call_route}.items():
        monkeypatch.setattr(Client, name, method)
    monkeypatch.setattr(Client, "close", lambda _client: None)
    details = {
        "uuid": "0" * 32,
        "api-endpoints": ["127.0.0.1:9"],
        "ca-cert": "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
        "cloud": "simulated",
        "region": "one",
    }
    account = {"user": "admin", "last-known-access": "superuser"}
    files, models = ClientFiles(), {"admin/default": full_world.uuid}
    files.add_controller("test", details, account, models, "admin/default")
    files.switch("test")
    return run


@pytest.mark.parametrize("output_format", ONLY)
def test_each_command_has_jujus_keys_with_jujus_types(grigri, output_format):
    faults = []
    for line, shape in (*BOTH.items(), *ONLY[output_format].items()):
        done = grigri(*line.split(), "--format", output_format)
        faults += [done.err] if done.code else differences(yaml.safe_load(done.out), shape, line)
    assert not faults, "; ".join(faults)


def test_the_table_of_controllers_counts_the_nodes_that_are_up(grigri):
    assert grigri("controllers", "--refresh").out.splitlines()[1].split()[-2] == "2/3"


def test_jujus_variable_puts_status_times_in_utc(grigri, monkeypatch):
    monkeypatch.setenv("JUJU_STATUS_ISO_TIME", "true")
    for line in ("status --format yaml", "show-status-log db/0"):
        assert "2027-01-15 08:00:00Z" in grigri(*line.split()).out
    monkeypatch.setenv("JUJU_STATUS_ISO_TIME", "maybe")
    assert "JUJU_STATUS_ISO_TIME" in grigri("status").err


def test_a_history_needs_an_entity_of_its_type(grigri):
    assert "entity name is missing" in grigri("show-status-log").err
    assert (
        "--type juju-unit or workload" in grigri("show-status-log", "db/0", "--type", "machine").err
    )
