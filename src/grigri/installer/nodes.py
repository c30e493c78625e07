"""Finding the nodes of a controller, and keeping their addresses in the client's files."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError
from grigri.domain.loopback import is_on_loopback
from grigri.wire.nodes import ListNodes, NodeList

if TYPE_CHECKING:
    from grigri.installer.installation import RootShell


def node_hosts(files: ClientFiles, name: str) -> list[RootShell]:
    """Root on the host of every node that this client has installed. None need be serving."""
    from grigri.installer.node_hosts import known_hosts

    with suppress(GrigriError), Client(files, name) as client:
        learn_addresses(client)
    return list(known_hosts(files, name).values())


def learn_addresses(client: Client) -> NodeList:
    """Put each node's address in the client's files."""
    node_list = client.call(ListNodes())
    entry = client.files.controller(client.controller)
    known = entry.get("api-endpoints") or []
    if any(node.on_machine for node in node_list.nodes):
        from grigri.installer.node_hosts import forget_hosts

        gone = forget_hosts(client.files, client.controller, but=[n.id for n in node_list.nodes])
        known = [each for each in known if each.rpartition(":")[0] not in gone] or known
    # A controller that is known only on loopback listens only there.
    is_private = all(map(is_on_loopback, known))
    found = [
        each for n in node_list.nodes for each in n.addresses if is_on_loopback(each) == is_private
    ]
    endpoints = list(dict.fromkeys([*known, *found]))
    details: Json = {}
    if len(node_list.nodes) > 1 or entry.get("controller-machine-count", 0) > 1:
        details["api-endpoints"] = endpoints
    if node_list.nodes or "controller-machine-count" in entry:
        active = sum(node.status == "ha-enabled" for node in node_list.nodes)
        details["controller-machine-count"] = len(node_list.nodes)
        details["active-controller-machine-count"] = active
    if any(entry.get(key) != value for key, value in details.items()):
        client.files.update_controller(client.controller, details)
    return node_list
