"""Keeping stored timers true when the wall clock steps, or the controller was away.

Jobs, retries and timeouts are stored as times of the wall clock. A node notices a break when that
clock parts from the steady one. What it does about it is safe to repeat, so nodes need not agree.
"""

from grigri.controller.engine import Engine
from grigri.domain.clocks import StepDetector
from grigri.operations.machines.instances import restart_listing_grace
from grigri.operations.models.timers import bring_timers_forward, restart_timeouts
from grigri.store.records.models import Model

TICK_SECONDS = 10.0
_LONGEST_GAP = 3 * TICK_SECONDS


class Timekeeper:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        database = engine.database
        self._clock = StepDetector(lambda: database.clock(), database.steady)
        self._ticked, self._failures = database.steady(), database.failures
        # Anything may have happened to the clock before this process started.
        self._was_away = self._went_back = True
        self._stepped_on = 0.0

    def tick(self) -> None:
        """Call it before jobs are started, and at least every `TICK_SECONDS`."""
        database = self._engine.database
        step, now, failures = self._clock.step(), database.steady(), database.failures
        self._went_back |= step < 0
        self._stepped_on += max(step, 0)
        self._was_away |= step > 0 or now - self._ticked > _LONGEST_GAP or failures > self._failures
        self._ticked, self._failures = now, failures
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
