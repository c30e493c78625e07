"""The presence job: finds the machines whose agents have fallen silent.

A silence is a heartbeat that this node has seen stay the same, timed by the steady clock over an
unbroken series of checks that each committed a write. So the wall clock plays no part, and the
count starts again after any time in which the controller could not have recorded a heartbeat.
"""

import os

from grigri.controller.engine import Engine
from grigri.operations.agents.leadership import CHECK_SECONDS, LEASE_SECONDS, expire_leases
from grigri.store.records.machines import Heartbeat
from grigri.store.records.running import HealthCheck

_LONGEST_GAP = 20.0
_SHORTEST_GAP = 1.0


def check_presence(engine: Engine, uuid: str, _subject: str) -> float | None:
    """A job: mark silent machines as down. Returns when to check again."""
    # Put back only after the commit, so a check that fails forgets all that was counted.
    checked, first_seen = engine.silences.pop(uuid, engine.database.steady()) or (0.0, {})
    with engine.controller(writes=True) as scope:
        model = scope.model(uuid)  # No heartbeat is recorded while this holds its lock.
        now = engine.database.steady()
        if not 0 <= now - checked <= _LONGEST_GAP:
            first_seen = {}
        beats = model.pluck(Heartbeat, lambda h: (h.machine, h.time))
        first_seen = {(name, time): first_seen.get((name, time), now) for name, time in beats}
        left = {name: since + LEASE_SECONDS - now for (name, _), since in first_seen.items()}
        expire_leases(model, sorted(name for name in left if left[name] <= 0))
        # On a full disk, only a transaction that writes fails.
        scope.delete(scope.insert(HealthCheck(os.urandom(8).hex())))
    if not (running := [seconds for seconds in left.values() if seconds > 0]):
        return None
    engine.silences.put(uuid, (now, first_seen), expires=now + _LONGEST_GAP)
    return model.now + max(min(CHECK_SECONDS, *running), _SHORTEST_GAP)
