"""The real command line and client files on a `World`, in this process and with no network."""

import io
from unittest.mock import Mock

import msgspec

from grigri.client import Client, ClientFiles
from grigri.controller.api.routes import ROUTES
from grigri.controller.auth.authentication import UserCaller
from grigri.wire.codec import decode
from tests.support.plans import ask_for_plan

_REQUESTS = {route.request.route(): route.request for route in ROUTES}


def connect(world, run, monkeypatch):
    """A function that runs a command on the controller "test", in the model admin/default."""
    files = ClientFiles()
    details = {"uuid": "0" * 32, "api-endpoints": ["127.0.0.1:9"], "ca-cert": "none"}
    files.add_controller("test", details, {}, {"admin/default": world.uuid}, "admin/default")

    def sender(client):
        user = files.account("test")["user"]
        return {"caller": UserCaller(user), "model": client.model.replace("/", ":")}

    def answer(client, request):
        return msgspec.json.decode(msgspec.json.encode(world.call(request, **sender(client))))

    def call(client, request):
        return decode(request.reply_type(), answer(client, request))

    def call_route(client, route, *, any_release=False, **fields):
        reply = client.call(msgspec.convert(fields, _REQUESTS[route]))
        return msgspec.json.decode(msgspec.json.encode(reply))

    def plan(client, request):
        return ask_for_plan(world, request, **sender(client))

    monkeypatch.setattr(Client, "_connect", lambda *_: Mock(addresses=[]))
    for method in (call, call_route, plan):
        monkeypatch.setattr(Client, method.__name__, method)

    def command(*line, user="admin", stdin=""):
        files.set_account("test", {"user": user, "password": "unused"})
        files.switch("test", "admin/default")
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        return run(*line)

    return command
