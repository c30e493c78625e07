"""When the hooks that no news brings are due: update-status, and the retry of one that failed."""

import random
import time

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Failed
from grigri.domain.durations import parse_duration
from grigri.retry import backoff
from grigri.wire.view import View


def retry_delay(attempts: int) -> float:
    return backoff(attempts, 5, 300)


class HookTimers:
    """One unit's. They start afresh with the agent."""

    def __init__(self) -> None:
        self._last_hook_at = self._status_updated_at = time.monotonic()
        self._spread = random.uniform(0.8, 1.2)  # so that units do not all update at once

    def note_run(self, hook: Hook) -> None:
        self._last_hook_at = time.monotonic()
        if hook.kind in ("start", "update-status"):
            self._status_updated_at = self._last_hook_at

    def until_update(self, view: View) -> float:
        interval = parse_duration(view.model.config.get("update-status-hook-interval") or "5m")
        return max(0, self._status_updated_at + interval * self._spread - time.monotonic())

    def until_retry(self, view: View, failed: Failed) -> float | None:
        if not view.model.config.get("automatically-retry-hooks", True):
            return None
        return max(0, self._last_hook_at + retry_delay(failed.attempts) - time.monotonic())
