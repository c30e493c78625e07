"""Keeping stored timers true when the wall clock steps, or the controller was away.

Jobs, retries and timeouts are stored as times of the wall clock. A node notices a break when that
clock parts from the steady one. What it does about it is safe to repeat, so nodes need not agree.
"""

from grigri.controller.engine import Engine
from grigri.domain.clocks import SMALLEST_STEP
from grigri.operations.machines.instances import restart_listing_grace
from grigri.operations.models.timers import bring_timers_forward, restart_timeouts
from grigri.store.records.models import Model

TICK_SECONDS = 10.0
_LONGEST_GAP = 3 * TICK_SECONDS


class Timekeeper:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._last = self._reading()
        # Anything may have happened to the clock before this process started.
        self._was_away = self._went_back = True
        self._stepped_on = 0.0

    def tick(self) -> None:
        """Call it before jobs are started, and at least every `TICK_SECONDS`."""
        (wall, steady, failures), self._last = self._last, self._reading()
        gap = self._last[1] - steady
        step = self._last[0] - wall - gap
        self._went_back |= step < -SMALLEST_STEP
        self._stepped_on += step if step > SMALLEST_STEP else 0
        self._was_away |= step > SMALLEST_STEP or gap > _LONGEST_GAP or self._last[2] != failures
        if not (self._was_away or self._went_back):
            return
        with self._engine.controller(writes=True) as scope:
            for uuid in sorted(scope.pluck(Model, lambda m: m.uuid)):
                restart_timeouts(model := scope.model(uuid))
                if self._went_back or self._stepped_on:
                    restart_listing_grace(model, self._stepped_on)
                if self._went_back:
                    bring_timers_forward(model)
        self._was_away = self._went_back = False
        self._stepped_on = 0.0

    def _reading(self) -> tuple[float, float, int]:
        database = self._engine.database
        return database.clock(), database.steady(), database.failures
