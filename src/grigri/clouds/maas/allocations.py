"""Which nodes are this controller's, and for which launch.

A node is ours from our allocation until MAAS takes away its owner. The allocation leaves two marks.
Its `agent_name` can be searched for, but is never shown, and MAAS wipes it when a release begins
or the node is marked broken, though the node stays ours. Its comment stays in the node's event
log, so the newest allocation there is the proof. Annotations prove nothing: they can outlast an
owner.
"""

import re
import threading
import time
from collections.abc import Iterator
from functools import cached_property

from grigri.clouds import tags
from grigri.clouds.maas.api import Api
from grigri.clouds.maas.documents import Event, Events, Node, Status, User

_TAKEN = "User acquiring node"
_GIVEN_UP = ("User releasing node", "User erasing disk")
_FREED = re.compile(r"From '.*' to '(Ready|New)'")
_FIRST_PAGE, _LATER_PAGES = 100, 1000
# How long a listing trusts what it read in the log of a node that has stayed deployed.
_TRUST_SECONDS = 300.0


class Allocations:
    def __init__(self, api: Api, controller_uuid: str) -> None:
        self._api = api
        self._controller = controller_uuid
        self._seen: dict[str, str] = {}  # the last token of each node, by system id
        self._seen_by_token: dict[str, frozenset[str]] = {}  # the same, the other way round
        self._noting = threading.Lock()
        self._deployed: dict[str, tuple[float, dict[str, str], str | None]] = {}
        self._has_listed = False

    def name(self, token: str) -> str:
        return f"grigri:{self._controller}:{token}"

    def mark(self, token: str) -> dict[str, str]:
        """The fields that a request must carry if it may allocate a node."""
        return {"agent_name": self.name(token), "comment": self.name(token)}

    def note(self, node: Node, token: str) -> None:
        """Remember it, so that `of_launch` finds it without reading every node of the user."""
        name, index = node.system_id, self._seen_by_token
        with self._noting:
            earlier, self._seen[name] = self._seen.get(name), token
            index[token] = index.get(token, frozenset()) | {name}
            if earlier and earlier != token:
                index[earlier] -= {name}
                if not index[earlier]:
                    del index[earlier]

    def of_launch(self, token: str) -> list[Node]:
        if not self._has_listed:
            self.listing()
        nodes = self._named(token)
        for node in nodes:
            self.note(node, token)
        seen = self._seen_by_token.get(token, frozenset())
        for system_id in sorted(seen - {each.system_id for each in nodes}):
            nodes += [node for node, held in self.by_id(system_id) if held == token]
        return nodes

    def by_id(self, system_id: str) -> list[tuple[Node, str]]:
        """The node with its token, proved afresh. Nothing, if it is not ours."""
        # Before MAAS 3.6, one that is marked broken and then fixed is Deployed with no owner.
        nodes = [n for n in self._nodes(id=system_id) if n.owner or n.status == Status.DEPLOYED]
        return self._ours([(node, self._token(node)) for node in nodes])

    def listing(self) -> list[tuple[Node, str]]:
        """Each node with its token."""
        nodes = self._nodes(owner=self._user)
        now, deployed = time.monotonic(), {}
        found = []
        for node in nodes:
            until, notes, token = self._deployed.get(node.system_id, (0, {}, None))
            if node.status != Status.DEPLOYED or until < now or notes != node.workload_annotations:
                until, token = now + _TRUST_SECONDS, self._token(node)
            if node.status == Status.DEPLOYED:
                deployed[node.system_id] = until, node.workload_annotations, token
            found.append((node, token))
        ours = self._ours(found)
        self._deployed, self._has_listed = deployed, True
        return ours

    @cached_property
    def _user(self) -> str:
        return self._api.get("users/", User, op="whoami").username

    def _nodes(self, **filters: str) -> list[Node]:
        return self._api.get("machines/", list[Node], **filters)

    def _named(self, token: str, **filters: str) -> list[Node]:
        return [node for node in self._nodes(agent_name=self.name(token), **filters) if node.owner]

    def _ours(self, found: list[tuple[Node, str | None]]) -> list[tuple[Node, str]]:
        ours = [(node, token) for node, token in found if token]
        for node, token in ours:
            self.note(node, token)
        return ours

    def _token(self, node: Node) -> str | None:
        # Any user can write any comment, but MAAS puts the writer's name before it.
        mark = re.compile(re.escape(f"({self._user}) - {self.name('')}") + r"(\S+)")
        for event in self._log(node):
            found = mark.fullmatch(event.description)
            if event.type == _TAKEN or (found and event.type in _GIVEN_UP):
                return found[1] if found else None
            if event.type == "Released" or _FREED.fullmatch(event.description):
                return None  # Commissioning and testing give a node an owner, with no allocation.
        # An operator has pruned the log.
        token = node.workload_annotations.get(tags.TOKEN)
        return token if token and self._named(token, id=node.system_id) else None

    def _log(self, node: Node) -> Iterator[Event]:
        """The newest first."""
        query, limit = {"op": "query", "id": node.system_id, "level": "DEBUG"}, _FIRST_PAGE
        while True:
            events = self._api.get("events/", Events, **query, limit=str(limit)).events
            yield from events
            if len(events) < limit:
                return
            query["before"], limit = str(events[-1].id), _LATER_PAGES
