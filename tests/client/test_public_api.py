"""What `grigri.client` promises. A name or an argument may be added here, and never taken away."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest

from grigri import client as api

ERRORS = """Conflict Denied Failed GrigriError Interrupted Invalid NotFound TimedOut Unauthenticated
    Unavailable Unsupported""".split()  # noqa: SIM905
SIGNATURES = {
    "AddUnits": "application, num_units=1, to=(), attach_storage=()",
    "Cause": "severity, summary, chain, evidence=(), holds_up=(), advice='', cures=(), name='', "
    "hook=''",
    "Client": "files, controller, model='', *, account=None, connection=None, retries=True",
    "Client.call": "self, request",
    "Client.close": "self",
    "Client.for_address": "*addresses, ca_cert, user, password, model=''",
    "Client.for_controller": "name=None, files=None",
    "Client.for_model": "model=None, files=None",
    "Client.plan": "self, request",
    "Client.upload_charm": "self, path",
    "Client.upload_resource": "self, path",
    "ClientFiles": "folder=None",
    "Explanation": "causes, cut=False, stopped=()",
    "GetConfig": "application",
    "Integrate": "first, second, via=()",
    "ListModels": "",
    "Outcome": "notes=(), warnings=()",
    "Plan": "changes=(), consequences=(), warnings=()",
    "RemoveApplications": "applications, force=False, no_wait=False, destroy_storage=False",
    "RemoveRelation": "endpoints, force=False",
    "RemoveUnits": "units, force=False, no_wait=False, destroy_storage=False",
    "Resolve": "units=(), all=False, retry=True",
    "SetConfig": "application, values=<factory>, reset=(), trust=None",
    "SnapshotInfo": "name, model, model_uuid, model_exists, created, creator, state, message, "
    "size_bytes, machine_count, unit_count",
    "Status": "selectors=()",
    "TaskInfo": "id, operation, receiver, action, parameters, status, message, results,"
    " log, enqueued, started, completed",
    "Why": "entity=''",
    "add_model": "client, name, *, cloud='', credential='', config=None",
    "create_snapshot": "client, name, *, timeout=300",
    "deploy": "client, charm, name=None, *, num_units=None, to=(), config=None, "
    "constraints='', base=None, channel=None, revision=None, "
    "resources=None, storage=None, bindings=None, trust=False, force=False",
    "destroy_model": "client, *, force=False, no_wait=False, destroy_storage=False, "
    "release_storage=False, timeout=None",
    "list_snapshots": "client",
    "remove_snapshot": "client, name, *, timeout=300",
    "restore_snapshot": "client, name, *, timeout=300",
    "run_action": "client, unit, action, parameters=None, *, timeout=60",
    "wait": "client, *names, timeout=300, status=None",
}


def shape(name):
    owner, _, method = name.partition(".")
    target = getattr(getattr(api, owner), method) if method else getattr(api, owner)
    signature = inspect.signature(target)
    parameters = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(parameters))[1:-1]


def test_the_public_names_are_these_and_each_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/python-client.md").read_text()
    assert set(api.__all__) == {*ERRORS, *(name.partition(".")[0] for name in SIGNATURES)}
    assert [name for name in api.__all__ if f"`{name}" not in page] == []
    assert all(issubclass(getattr(api, name), api.GrigriError) for name in ERRORS)


def test_the_signatures_are_kept():
    assert {name: shape(name) for name in SIGNATURES} == SIGNATURES


def test_importing_the_client_loads_no_request_or_charm_code():
    code = "import sys, grigri.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dataclasses", "logging", "ssl", "grigri.charms", "grigri.wire.requests"} & {
        *loaded
    }


@pytest.mark.parametrize(
    ("addresses", "said"),
    [
        ((), "no address"),
        (("127.0.0.1",), "HOST:PORT"),
        (("127.0.0.1:99999",), "HOST:PORT"),
        (("https://127.0.0.1:17070",), "HOST:PORT"),
        (("127.0.0.1:17070", "[::1]:17070"), "not a certificate"),
    ],
)
def test_a_bad_address_or_certificate_is_refused_before_connecting(addresses, said):
    with pytest.raises(api.Invalid, match=said):
        api.Client.for_address(*addresses, ca_cert="ca.pem", user="admin", password="")
