"""What a MAAS has to offer: zones, tags, spaces, images, and nodes by name."""

import re
import time
from typing import Any, TypeVar

from grigri.clouds.maas.api import Api
from grigri.clouds.maas.documents import Image, Named, Node, Space
from grigri.domain.errors import Conflict, NotFound, Unsupported, quoted

T = TypeVar("T")

# Long enough for one command's many machines, and too short to hide what an operator just added.
_CACHE_SECONDS = 2.0
_PLACEMENTS = "it takes a node's host name or full domain name, system-id=ID and zone=NAME"


class Inventory:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._listings: dict[str, tuple[float, Any]] = {}

    def zones(self) -> list[str]:
        return sorted(zone.name for zone in self._listing("zones/", list[Named]))

    def tags(self) -> list[str]:
        return sorted(tag.name for tag in self._listing("tags/", list[Named]))

    def spaces(self) -> dict[str, Space]:
        """By their own names, and by those that Juju gives them."""
        found = self._listing("spaces/", list[Space])
        return {juju_name(each.name): each for each in found} | {each.name: each for each in found}

    def images(self) -> list[Image]:
        return self._listing("boot-resources/", list[Image])

    def node(self, directive: str | None) -> Node | None:
        """The node that a placement names, free or not. None if it leaves the choice open."""
        if directive is None or directive.startswith("zone="):
            return None
        if directive.startswith("system-id="):
            found = self._nodes(id=directive.removeprefix("system-id="))
        elif "=" in directive:
            raise Unsupported(f"MAAS has no placement {quoted(directive)}", cure=_PLACEMENTS)
        else:
            found = self._nodes_named(directive)
        if not found:
            # Only an administrator is shown the nodes that other users hold.
            cause = f"MAAS has no node {quoted(directive)}, or another user holds it"
            raise NotFound(cause, cure=_PLACEMENTS)
        if len(found) > 1:
            names = ", ".join(node.fqdn for node in found)
            raise Conflict(f"{quoted(directive)} names several nodes", cure=f"use one of {names}")
        return found[0]

    def _nodes_named(self, name: str) -> list[Node]:
        host, _, domain = name.rstrip(".").partition(".")
        nodes = self._nodes(hostname=host)
        if not nodes and host != host.lower():
            nodes = self._nodes(hostname=host.lower())
        return [each for each in nodes if domain.lower() in ("", _domain(each))]

    def _nodes(self, **filters: str) -> list[Node]:
        return self._api.get("machines/", list[Node], **filters)

    def _listing(self, path: str, shape: type[T]) -> T:
        if path not in self._listings or self._listings[path][0] < time.monotonic():
            fetched = self._api.get(path, shape)
            self._listings[path] = time.monotonic() + _CACHE_SECONDS, fetched
        listing: T = self._listings[path][1]
        return listing


def juju_name(space: str) -> str:
    """The space "Public API" is public-api."""
    kept = re.sub(r"[^a-z0-9-]", "", space.lower().replace(" ", "-"))
    return re.sub(r"-+", "-", kept).strip("-") or "empty"


def _domain(node: Node) -> str:
    return node.fqdn.partition(".")[2].lower()
