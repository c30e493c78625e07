"""The inputs with which fuzzing has found faults, and others of their kinds."""

import asyncio
import json
from pathlib import Path

import httpx
import pytest

from grigri.agent.tools import TOOLS
from grigri.agent.tools.command import Call, Caller
from grigri.charms.bundles.reading import read_bundle
from grigri.controller.api.application import Api
from grigri.controller.api.service import Service
from grigri.domain.bases import DEFAULT_BASE
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Invalid, Misuse
from grigri.domain.network import NetworkInterface
from grigri.store.database import Database
from grigri.wire.agent import ReportMachine
from grigri.wire.applications import SetConfig
from grigri.wire.clouds import AddCloud
from grigri.wire.tasks import Exec, ListOperations, RunAction, ShowTask
from tests.fuzzing.choices import AWKWARD_TEXTS
from tests.support.world import PLAIN


def post(world, kind, body):
    async def exchange():
        api = Api(Service(world.engine), owner_only=True)
        async with httpx.AsyncClient(transport=httpx.ASGITransport(api.application())) as client:
            return await client.post(f"http://grigri{kind.path('default')}", content=body)

    return asyncio.run(exchange())


def test_values_that_nothing_could_hold_are_refused_at_the_edge(world):
    deep = "[" * 200 + "]" * 200
    for kind, body, cause in [
        (ShowTask, json.dumps({"id": -(2**63) - 1}), "id is out of range"),
        (ListOperations, json.dumps({"offset": 2**63}), "offset is out of range"),
        (Exec, '{"command": "ls", "timeout": 1e308}', "timeout is out of range"),
        (Exec, '{"command": "ls", "timeout": 1e999}', "out of range"),
        (Exec, '{"command": "ls", "timeout": NaN}', "malformed"),
        (Exec, r'{"command": "\udc80"}', "malformed"),
        (RunAction, f'{{"units": [], "action": "a", "parameters": {{"a": {deep}}}}}', "nested"),
    ]:
        response = post(world, kind, body)
        assert (response.status_code, cause in response.text) == (400, True), response.text


def test_config_keeps_the_whole_range_of_an_integer(world):
    world.deploy(PLAIN)
    body = json.dumps({"application": "plain", "values": {"size": 2**63 - 1}})
    assert post(world, SetConfig, body).is_success


def test_an_agent_cannot_break_status_with_its_addresses(world):
    world.deploy(PLAIN)
    world.settle()
    report = ReportMachine("host", DEFAULT_BASE, {"eth0": NetworkInterface("", ("10.0.0.",))})
    assert "is not an address" in world.refusal(report, caller=world.agent("0").caller)


def test_the_largest_size_reads_back_and_a_larger_one_is_refused():
    largest = parse_constraints("root-disk=1024P")
    assert parse_constraints(str(largest)) == largest
    with pytest.raises(Invalid, match="past the limit of 1024P"):
        parse_constraints("root-disk=9999999999P")


def test_a_tools_refusal_is_one_printable_line():
    reply = TOOLS["is-leader"].call(None, Caller(["--a\n\x1b\x85"], Path(), bytes, in_hook=True))
    assert reply.stderr == rb"ERROR option provided but not defined: --a\n\x1b\x85" + b"\n"


def test_a_result_cannot_be_nested_past_what_the_controller_takes():
    with pytest.raises(Misuse, match="limit of 64 parts"):
        TOOLS["action-set"].run(Call(None, {}, ["a." * 2000 + "a=b"]))


def test_the_apis_refusal_is_one_printable_line(world):
    cloud = {"name": "a", "type": "b", "auth_types": ["c\0\x1b"]}
    body = json.dumps({"cloud": cloud, "credential": {"name": "d", "auth_type": "e"}})
    assert post(world, AddCloud, body).json()["error"]["cure"] == r"use c\x00\x1b"


@pytest.mark.slow
def test_a_key_that_postgresql_cannot_index_is_refused_for_good(postgresql):
    database = Database(postgresql.new_database())
    with pytest.raises(Invalid, match="too long"), database.write() as session:
        session.connection.exec_driver_sql("CREATE TABLE names (name text PRIMARY KEY)")
        session.connection.exec_driver_sql("INSERT INTO names VALUES (%s)", (AWKWARD_TEXTS[-1],))
    database.close()


@pytest.mark.parametrize("value", ["1e308", "-2", "true"])
def test_a_bundles_resource_is_a_revision_or_a_path(tmp_path, value):
    path = tmp_path / "bundle.yaml"
    path.write_text(f"applications: {{web: {{charm: web, resources: {{data: {value}}}}}}}")
    with pytest.raises(Invalid, match="is no revision"):
        read_bundle(path, [], print)


@pytest.mark.parametrize(
    "entry",
    [
        r'charm: "./a\0"',
        r'charm: web, resources: {data: "a\0"}',
        r'charm: web, options: {note: "include-file://a\0"}',
    ],
)
def test_no_path_in_a_bundle_may_hold_a_control_character(tmp_path, entry):
    path = tmp_path / "bundle.yaml"
    path.write_text(f"applications: {{web: {{{entry}}}}}")
    with pytest.raises(Invalid, match="control character"):
        read_bundle(path, [], print)
