"""Keeps up with where the controller's nodes are, so that the agent outlasts any one of them."""

import contextlib
import json

from grigri.agent.api.client import Link
from grigri.agent.layout import Layout
from grigri.durable import write_durably
from grigri.wire.nodes import GetControllerAddresses


def recall_addresses(layout: Layout, link: Link) -> None:
    with contextlib.suppress(OSError, ValueError):
        link.learn(json.loads(layout.controller_addresses.read_bytes()))


def learn_addresses(layout: Layout, link: Link) -> None:
    addresses = link.call(GetControllerAddresses())
    link.learn(addresses)
    with contextlib.suppress(OSError):  # A full disk must not stop it from watching.
        write_durably(layout.controller_addresses, json.dumps(addresses).encode())
