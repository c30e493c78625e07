"""Every hook tool, as real ops calls it and reads its answers."""

import json
import shlex

import pytest

from tests.support.charm_files import METADATA, write_folder
from tests.support.shell_charms import write_shell_charm

CHARMCRAFT = """\
name: prober
type: charm
summary: Uses every hook tool
description: For tests
provides: {out: {interface: probe}}
requires: {in: {interface: probe}}
peers: {ring: {interface: ring}}
config:
  options:
    size: {type: int, default: 3}
    unset: {type: string}
"""
CHARM = """\
#!/usr/bin/env python3
import logging
import ops


class Prober(ops.CharmBase):
    stored = ops.StoredState()

    def __init__(self, framework):
        super().__init__(framework)
        self.stored.set_default(events=[])
        for event in self.on.events().values():
            if issubclass(event.event_type, ops.HookEvent):
                framework.observe(event, self.note)
        framework.observe(self.on.start, self.start)
        framework.observe(self.on.out_relation_joined, self.publish)

    def note(self, event):
        self.stored.events.append(event.handle.kind)
        with open("../events", "w") as file:
            print(*self.stored.events, file=file)

    def start(self, event):
        logging.warning("prober has started")
        self.unit.set_workload_version("1.2")
        self.unit.set_ports(80, ops.Port("udp", 53))
        self.unit.status = ops.ActiveStatus("--ready")
        self.app.status = ops.BlockedStatus("needs nothing")

    def publish(self, event):
        event.relation.data[self.unit]["text"] = "é: 'x'\\n"
        event.relation.data[self.app]["number"] = "010"


ops.main(Prober, use_juju_for_storage=True)
"""
PRELUDE = """\
import json, ops, pathlib
from ops import hookcmds
meta = ops.CharmMeta.from_charm_root(pathlib.Path("."))
model = ops.Model(meta, ops.model._ModelBackend())
relation = model.get_relation("in")
def error(call):
    try:
        call()
    except Exception as raised:
        return type(raised).__name__
"""


@pytest.fixture(scope="module")
def grigri(shared_model, tmp_path_factory):
    files = {"charmcraft.yaml": CHARMCRAFT, "src/charm.py": CHARM, "requirements.txt": "ops>=3.3"}
    folder = write_folder(tmp_path_factory.mktemp("prober"), files)
    shared_model("deploy", folder, "a")
    shared_model("deploy", folder, "b")
    shared_model.wait()
    shared_model("integrate", "a:in", "b:out")
    shared_model.wait()
    return shared_model


def evaluate(grigri, expressions):
    program = f"{PRELUDE}print(json.dumps([{', '.join(expressions)}]))"
    paths = "PYTHONPATH=venv:$(echo venv/lib/*/site-packages)"
    return json.loads(grigri.shell("a/0", f"{paths} python3 -c {shlex.quote(program)}"))


def test_an_ops_charm_gets_its_events_in_order_and_keeps_its_state(grigri):
    events = grigri.shell("a/0", "cat ../events").split()
    assert events[:6] == [
        *("install", "ring_relation_created", "leader_elected", "config_changed", "start"),
        "in_relation_created",
    ]
    assert events[events.index("in_relation_joined") + 1] == "in_relation_changed"


def test_what_ops_sets_reaches_status_and_the_log(grigri):
    application = grigri.status()["applications"]["a"]
    unit = application["units"]["a/0"]
    assert application["version"] == "1.2"
    assert application["application-status"]["message"] == "needs nothing"
    assert unit["workload-status"]["message"] == "--ready"
    assert sorted(unit["open-ports"]) == ["53/udp", "80/tcp"]
    assert "prober has started" in grigri("debug-log", "--replay", "--no-tail")


def test_ops_reads_what_the_tools_print(grigri):
    address = grigri.unit("a/0")["public-address"]
    expected = {
        "dict(model.config)": {"size": 3},
        "model.unit.is_leader()": True,
        "model.unit.status.message": "--ready",
        "model.app.status.name": "blocked",
        "sorted(port.port for port in model.unit.opened_ports())": [53, 80],
        "[port.endpoints for port in hookcmds.opened_ports(endpoints=True)]": [["*"], ["*"]],
        "model.app.planned_units()": 1,
        "sorted(hookcmds.goal_state().relations['in'])": ["b", "b/0"],
        "[unit.name for unit in relation.units]": ["b/0"],
        "relation.data[model.get_unit('b/0')]['text']": "é: 'x'\n",
        "dict(relation.data[relation.app])": {"number": "010"},
        "relation.data[model.unit]['ingress-address']": address,
        "model.get_relation('ring').app.name": "a",
        "str(model.get_binding(relation).network.bind_address)": address,
        "str(model.get_binding('ring').network.egress_subnets[0])": f"{address}/32",
        "error(lambda: model._backend.relation_list(999))": "RelationNotFoundError",
        "hookcmds.state_set({'k': 'v'}) or hookcmds.state_get('k')": "v",
        "hookcmds.state_delete('k') or 'k' in hookcmds.state_get(None)": False,
        "model.unit.close_port('tcp', 9) or len(model.unit.opened_ports())": 2,
    }
    assert dict(zip(expected, evaluate(grigri, expected), strict=True)) == expected


def test_a_payload_that_a_charm_registers_is_listed(grigri, tmp_path):
    metadata = f"{METADATA}payloads: {{web: {{type: docker}}}}\n"
    grigri("deploy", write_shell_charm(tmp_path, files={"metadata.yaml": metadata}), "--to", "0")
    grigri.wait()
    grigri.shell(
        "demo/0", "payload-register docker web 3f blue; payload-status-set web 3f stopping"
    )
    row = grigri("payloads", "blue").splitlines()[-1].split()
    assert row == ["demo/0", "0", "web", "stopping", "docker", "3f", "blue"]
    refused = (
        "payload-register kvm web 1; payload-register docker db 1; payload-status-set web 3f x"
    )
    assert grigri.shell(
        "demo/0", f"exec 2>&1; {refused}; payload-unregister web 3f"
    ).splitlines() == [
        'ERROR incorrect type "kvm" for payload "web", expected "docker"',
        'ERROR payload "db" not found in metadata.yaml',
        'ERROR status "x" not supported; expected one of '
        '["running", "starting", "stopped", "stopping"]',
    ]
    assert grigri.json("payloads") == []
