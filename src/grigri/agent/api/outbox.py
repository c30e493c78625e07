"""The outbox: status reports and log records, sent in the background so that no hook waits.

Only a unit's latest report is sent, with a list of the hooks and tasks that it has begun, and never
ahead of the log records that came before it. While the controller is unreachable, the oldest
records are dropped, those of hook runs last, and the loss is logged.
"""

import sys
import threading
import time
from collections import deque
from typing import Any

from grigri.agent.api.client import ApiClient
from grigri.domain.errors import GrigriError
from grigri.domain.status import is_running
from grigri.retry import delays
from grigri.wire.agent import (
    MAX_ACTIVITIES,
    MAX_LOG_BATCH,
    Activity,
    ReportUnits,
    SendLogs,
    UnitProgress,
)
from grigri.wire.requests import AgentRequest
from grigri.wire.status import LogRecord

_MAX_HELD_BYTES = 2 * 1024 * 1024
_MAX_BATCH_BYTES = 256 * 1024
_RECORD_OVERHEAD = 200
_MAX_SPARED_RUNS = 2000
# How long news that nobody waits for may gather: at first, and while hooks follow each other.
_GATHERING, _LONG_GATHERING = 0.05, 0.25

_Began = dict[str, deque[tuple[UnitProgress, float]]]  # by unit, each with its monotonic time


class Outbox:
    def __init__(self, api: ApiClient, entity: str) -> None:
        self._api = api
        self._entity = entity
        self._changed = threading.Condition()
        self._records: deque[LogRecord] = deque()
        self._spared: list[LogRecord] = []  # hook runs that are older than all of `_records`
        self._held_bytes = 0
        self._dropped = 0
        self._progress: dict[str, UnitProgress] = {}
        self._began: _Began = {}
        self._delivered: dict[str, UnitProgress] = {}
        self._sending = False
        self._flushes = 0  # that are waiting

    def log(self, record: LogRecord) -> None:
        with self._changed:
            self._records.append(record)
            self._held_bytes += _size(record)
            while self._held_bytes > _MAX_HELD_BYTES:
                self._held_bytes -= _size(oldest := self._records.popleft())
                if oldest.hook and len(self._spared) < _MAX_SPARED_RUNS:
                    self._spared.append(oldest)
                else:
                    self._dropped += 1
            self._changed.notify_all()

    def report(self, unit: str, progress: UnitProgress) -> None:
        with self._changed:
            self._progress[unit] = progress
            if progress.state == "executing" and is_running(progress.message):
                began = self._began.setdefault(unit, deque(maxlen=MAX_ACTIVITIES))
                began.append((progress, time.monotonic()))
            self._changed.notify_all()

    def flush(self, timeout: float = 10) -> None:
        with self._changed:
            self._flushes += 1
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not (self._records or self._progress or self._sending), timeout
            )
            self._flushes -= 1

    def run(self) -> None:
        waits = delays(0.02, 30)
        while True:
            records, progress, began = self._take()
            batches = _batches(records)
            last = batches.pop() if progress and batches else []
            for batch in batches:
                self._send(SendLogs(batch))
            if not progress or self._deliver(progress, last, began):
                waits = delays(0.02, 30)
                continue
            with self._changed:
                self._progress = progress | self._progress
                for unit, earlier in began.items():
                    earlier.extend(self._began.get(unit, ()))
                self._began |= began
            time.sleep(next(waits))

    def _take(self) -> tuple[list[LogRecord], dict[str, UnitProgress], _Began]:
        with self._changed:
            self._sending = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._records or self._progress)
            self._changed.wait_for(self._is_urgent, self._gathering())
            records, progress = [*self._spared, *self._records], self._progress
            if self._dropped:
                loss = f"dropped {self._dropped} log records; /var/log/juju has them"
                records.append(LogRecord(time.time(), self._entity, "WARNING", "grigri", loss))
            self._records.clear()
            self._spared.clear()
            self._progress, self._held_bytes, self._dropped, self._sending = {}, 0, 0, True
            began, self._began = self._began, {}
            return records, progress, began

    def _deliver(
        self, progress: dict[str, UnitProgress], records: list[LogRecord], began: _Began
    ) -> bool:
        # The controller takes a report that changes nothing for one that was sent twice. So a
        # unit that is back where it was is first reported as it was meanwhile.
        back = {unit: began[unit] for unit in began if progress[unit] == self._delivered.get(unit)}
        meanwhile = {unit: each[-1][0] for unit, each in back.items()}
        if back and self._send(ReportUnits(meanwhile, [], _aged(back))):
            self._delivered |= meanwhile
            for unit in back:
                del began[unit]
        if sent := self._send(ReportUnits(progress, records, _aged(began))):
            self._delivered |= progress
        return sent

    def _gathering(self) -> float:
        """Each report is a synced commit, and a unit that is shown as executing stays so."""
        shown = [self._delivered.get(unit) for unit in self._progress]
        is_known = shown and all(each and each.state == "executing" for each in shown)
        return _LONG_GATHERING if is_known else _GATHERING

    def _is_urgent(self) -> bool:
        resting = any(progress.state != "executing" for progress in self._progress.values())
        return resting or self._flushes > 0 or self._held_bytes > _MAX_BATCH_BYTES

    def _send(self, request: AgentRequest[Any]) -> bool:
        try:
            self._api.call(request)
        except (GrigriError, ValueError) as error:
            print(f"ERROR cannot send {request.route()}: {error}", file=sys.stderr, flush=True)
            return False
        return True


def _aged(began: _Began) -> dict[str, list[Activity]]:
    now = time.monotonic()
    return {
        unit: [Activity(progress.message, now - at) for progress, at in each]
        for unit, each in began.items()
    }


def _size(record: LogRecord) -> int:
    return len(record.message) + _RECORD_OVERHEAD


def _batches(records: list[LogRecord]) -> list[list[LogRecord]]:
    batches: list[list[LogRecord]] = []
    room = 0
    for record in records:
        if room <= 0 or len(batches[-1]) == MAX_LOG_BATCH:
            batches.append([])
            room = _MAX_BATCH_BYTES
        batches[-1].append(record)
        room -= _size(record)
    return batches
