"""Keeps up with where the controller's nodes are, so that the agent outlasts any one of them."""

import contextlib
import json

from grigri.agent.api.client import ApiClient
from grigri.agent.layout import Layout
from grigri.durable import write_durably
from grigri.wire.nodes import GetControllerAddresses


def recall_addresses(layout: Layout, api: ApiClient) -> None:
    with contextlib.suppress(OSError, ValueError):
        api.learn(json.loads(layout.controller_addresses.read_bytes()))


def learn_addresses(layout: Layout, api: ApiClient) -> None:
    addresses = api.call(GetControllerAddresses())
    api.learn(addresses)
    with contextlib.suppress(OSError):  # A full disk must not stop it from watching.
        write_durably(layout.controller_addresses, json.dumps(addresses).encode())
