"""Cluster membership: joining, heartbeats, and taking over from a silent node.

Silence is counted in this node's own heartbeats, not in seconds. So clocks need not agree, and an
outage of the database, in which no node can send one, expels nobody.
"""

import logging
import os
import zlib
from collections import Counter
from dataclasses import replace

from grigri.controller.engine import Engine
from grigri.controller.workers.rechecks import schedule_rechecks
from grigri.domain.errors import NotFound, Unavailable
from grigri.operations.agents.leadership import extend_leases
from grigri.operations.controller.nodes import announce_nodes, lock_nodes
from grigri.operations.models.timers import restart_rollout_timeouts
from grigri.store.feed import ANYTHING, Change
from grigri.store.records.models import Model
from grigri.store.records.nodes import Lease, Node, Presence
from grigri.store.tables import columns

BEAT_SECONDS = 0.5
SILENT_BEATS = 6
# After an outage of the database, another node may take ten seconds to find its connection dead.
RECONNECT_BEATS = 20

_log = logging.getLogger(__name__)


class Membership:
    def __init__(self, engine: Engine, node: str) -> None:
        self._engine = engine
        self._node = node
        self._beats = self._trusting_until = 0
        self._unchanged: Counter[Presence] = Counter()

    def join(self) -> None:
        """Take a new fencing number, which ends any earlier run of this node."""
        self._engine.database.fence = None
        with self._engine.controller(writes=True) as scope:
            nodes = lock_nodes(scope)
            if self._node not in nodes and any(node.on_machine for node in nodes.values()):
                raise NotFound(f"node {self._node} has been removed from the controller")
            fence = 1 + max((node.fence for node in nodes.values()), default=0)
            own = nodes.get(self._node, Node(self._node, scope.now))
            addresses = tuple(self._engine.addresses)
            scope.put(replace(own, fence=fence, addresses=addresses, pid=os.getpid()))
            scope.delete_where(Presence, node=self._node)
            scope.insert(Presence(fence, self._node))
            scope.session.changes.append(Change(ANYTHING))
        self._engine.database.fence = fence

    def beat(self) -> None:
        """Raises `Fenced` if this node has been expelled."""
        self._beats += 1
        try:
            with self._engine.controller(writes=True) as scope:
                scope.update_where(Presence, {"beats": self._beats}, node=self._node)
                others = scope.find(Presence, columns(Presence).node != self._node)
        except Unavailable:
            self._trusting_until = self._beats + RECONNECT_BEATS
            raise
        self._unchanged = Counter({each: self._unchanged[each] + 1 for each in others})
        for presence, count in self._unchanged.items():
            if count > SILENT_BEATS and self._beats > self._trusting_until:
                self._expel(presence)

    def _expel(self, presence: Presence) -> None:
        _log.warning("node %s is silent; its models pass to the others", presence.node)
        self._engine.database.disconnect(presence.node)
        with self._engine.controller(writes=True) as scope:
            # The agents that were waiting on it need time to find another.
            for uuid in sorted(scope.pluck(Model, lambda m: m.uuid)):
                extend_leases(model := scope.model(uuid))
                restart_rollout_timeouts(model)
                announce_nodes(model)
                schedule_rechecks(model, presence)
            scope.delete_where(Presence, fence=presence.fence, beats=presence.beats)
            scope.session.changes.append(Change(ANYTHING))


def claim_models(engine: Engine, fence: int) -> None:
    """Take this node's share of the models whose jobs nobody does."""
    with engine.controller() as scope:
        leased = scope.pluck(Lease, lambda lease: lease.model_uuid)
        free = set(scope.pluck(Model, lambda m: m.uuid)).difference(leased)
        runs = sorted(scope.pluck(Presence, lambda p: p.fence)) if free else []
    for uuid in sorted(free):
        if runs and runs[zlib.crc32(uuid.encode()) % len(runs)] == fence:
            with engine.controller(writes=True) as scope:
                if scope.exists(Model, uuid=uuid) and not scope.exists(Lease, model_uuid=uuid):
                    scope.insert(Lease(uuid, fence))
