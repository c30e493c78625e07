"""Starting the nodes that a controller wants and does not have."""

from collections.abc import Callable
from dataclasses import replace

from grigri.client import hosted
from grigri.client.api import Client
from grigri.domain.errors import Unsupported
from grigri.wire.nodes import EnableHa, ListNodes, Roster


def enable_nodes(client: Client, request: EnableHa, progress: Callable[[str], None]) -> Roster:
    """Returns once they all serve. If it is cut off, running it again goes on from there."""
    if not client.files.is_hosted(client.controller):
        raise Unsupported("the controller does not run on this host")
    roster = client.call(request)
    progress("Starting the nodes")
    folder = client.files.hosted_folder(client.controller)
    hosted.add_nodes(folder, [node.id for node in roster.nodes[1:]])
    hosted.start(folder)
    return replace(learn_addresses(client), added=roster.added)


def learn_addresses(client: Client) -> Roster:
    """Put each node's address in the client's files."""
    roster = client.call(ListNodes())
    known = client.files.controller(client.controller).get("api-endpoints") or []
    # A controller that is known only on loopback listens only there.
    is_private = all(map(_is_loopback, known))
    found = [each for n in roster.nodes for each in n.addresses if _is_loopback(each) == is_private]
    endpoints = list(dict.fromkeys([*known, *found]))
    if len(roster.nodes) > 1:
        details = {"api-endpoints": endpoints, "controller-machine-count": len(roster.nodes)}
        client.files.update_controller(client.controller, details)
    return roster


def _is_loopback(address: str) -> bool:
    return address.startswith("127.")
