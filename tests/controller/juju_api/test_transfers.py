"""Charms and resources over Juju's plain HTTP paths."""

import asyncio
import hashlib

import httpx
import pytest

from grigri.controller.api.service import Service
from grigri.controller.juju_api.application import application
from grigri.wire.access import GrantModel
from grigri.wire.applications import Deploy
from grigri.wire.charms import ListCharms
from tests.support.accounts import add_registered_user
from tests.support.charm_files import METADATA, zipped

RESOURCE = "resources: {seed: {type: file, filename: seed.txt}}\n"
FILES = {"metadata.yaml": METADATA + RESOURCE, "dispatch": "#!/bin/sh\n", "icon.svg": "<svg/>"}
ARCHIVE = zipped(FILES).getvalue()
DIGEST = hashlib.sha256(ARCHIVE).hexdigest()


@pytest.fixture
def user(world):
    """Gives a function that sends requests as a new user with that access to the model."""

    async def start():
        return httpx.ASGITransport(application(Service(world.engine)))

    def user(level):
        name = f"has-{level}".lower()
        login = f"user-{name}", add_registered_user(world, name, "a long password")
        if level:
            world.call(GrantModel(name, level))
        client = httpx.AsyncClient(transport=transport, auth=login, base_url="https://test")
        return lambda method, path, **more: run(client.request(method, path % world.uuid, **more))

    with asyncio.Runner() as runner:
        run, transport = runner.run, runner.run(start())
        yield user


def put_charm(send, digest=DIGEST[:7], url="local:demo-0"):
    path = f"/model-%s/charms/demo-{digest}"
    return send("PUT", path, content=ARCHIVE, headers={"juju-curl": url})


def test_a_reader_fetches_the_charm_that_a_writer_put(user):
    assert put_charm(user("write")).headers["juju-curl"] == "local:demo-0"
    send = user("read")

    def get(**query):
        return send("GET", "/model/%s/charms", params={"url": "local:demo-0", **query})

    assert send("GET", f"/model-%s/charms/demo-{DIGEST[:8]}").content == ARCHIVE
    assert get(file="*").content == ARCHIVE
    assert get().json() == {"files": sorted(FILES)}
    assert (get(file="dispatch").text, get(icon="1").text) == ("#!/bin/sh\n", "<svg/>")
    assert get(icon="1").headers["content-security-policy"] == "sandbox"
    assert get(file="../dispatch").status_code == 404
    assert send("GET", "/model-%s/charms/demo-00000000").status_code == 404


def test_a_charm_that_is_refused_is_not_added(world, user):
    send = user("write")
    assert "digest" in put_charm(send, digest="0000000").json()["error"]
    assert "only a local charm" in put_charm(send, url="ch:demo-1").json()["error"]
    assert put_charm(user("read")).json()["error-code"] == "unauthorized access"
    assert world.call(ListCharms()) == []


def test_a_resource_comes_back_but_not_to_a_stranger(world, user):
    send, stranger, path = user("write"), user(None), "/model/%s/applications/demo/resources/seed"
    put_charm(send)
    world.call(Deploy(DIGEST))
    assert send("GET", path).status_code == 404
    named = {"content-disposition": 'form-data; filename="=?utf-8?b?c8OpZWQudHh0?="'}  # séed.txt
    assert send("PUT", path, content=b"grain", headers=named).is_success
    fetched = send("GET", path)
    assert fetched.content == b"grain"
    assert fetched.headers["content-sha384"] == hashlib.sha384(b"grain").hexdigest()
    for each in (path, f"/model-%s/charms/demo-{DIGEST[:8]}", "/model/%s/charms?url=local:demo-0"):
        assert stranger("GET", each).is_client_error
