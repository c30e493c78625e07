"""The journal: the state that must survive a crash, in one file for each unit and machine task.

A hook or task is synced as `running` before it starts, and as `unsent` when it has ended. So one
that is found running was interrupted, and one that is found unsent only needs sending again. Field
names are part of the file's format. When one hook follows another at once, a single write records
the success of the first and the start of the second.

A large local state is kept in a `StateLog` beside the file, so that a hook writes only what it
changed of it. The file then names the log, and an unsent state is its changes from the log's.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from grigri.agent.locks import Activity
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState
from grigri.agent.unit.state_log import StateLog, apply_changes, changes_between
from grigri.domain.errors import Unsupported
from grigri.domain.frozen import frozen
from grigri.domain.status import HookFailure
from grigri.durable import write_durably
from grigri.wire.agent import FinishTask
from grigri.wire.codec import decode, encode
from grigri.wire.hooks import HookWrites

FORMAT = 1
FORMAT_WITH_LOG = 2
_MAX_INLINE_BYTES = 4096

_saves = Activity()


@frozen
class Running:
    context: str  # the JUJU_CONTEXT_ID of its processes
    revision: int = 0  # of the view that it began in
    hook: Hook | None = None
    task: int | None = None
    cause: str = ""  # why the hook runs


@frozen
class Unsent:
    """The end of what is running. `seen` takes effect once the writes are committed."""

    writes: HookWrites = field(default_factory=HookWrites)
    seen: LocalState | None = None
    task_end: FinishTask | None = None
    reboot: bool = False


@frozen
class Failed:
    hook: Hook
    failure: HookFailure
    revision: int  # only a `resolved` that came after this applies
    attempts: int = 1  # 0 if an injected fault failed it, so that it is retried at once


@frozen
class Record:
    format: int = FORMAT
    seen: LocalState = field(default_factory=LocalState)  # the name under which it is stored
    sequence: int = 0  # of the last commit that was begun
    running: Running | None = None
    unsent: Unsent | None = None
    failed: Failed | None = None
    reboot_in: str = ""  # the boot that `juju-reboot` has asked to end
    history: int = 0  # the `View.restored` that `seen` and `failed` belong to
    created: int = 0  # the revision at which its unit was added; 0 if unknown


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.record, self._log = _read(path)
        self._saved = self.record
        self._is_joining = False

    def save(self, **changes: Any) -> None:
        record = replace(self.record, **changes)
        log = self._log_for(record.seen)
        with _saves.counted():
            write_durably(self.path, encode(_beside_log(record, log) if log else record))
        earlier, self._log = self._log, log
        self.record = self._saved = record
        if earlier and not (log and log.name == earlier.name):
            self.path.with_name(earlier.name).unlink(missing_ok=True)

    @contextmanager
    def joining_saves(self) -> Iterator[None]:
        """Inside, `save_soon` waits for the next save. Call `flush` before anything slow."""
        self._is_joining = True
        try:
            yield
        finally:
            self._is_joining = False
            self.flush()

    def save_soon(self, **changes: Any) -> None:
        if self._is_joining:
            self.record = replace(self.record, **changes)
        else:
            self.save(**changes)

    def flush(self) -> None:
        if self.record is not self._saved:
            self.save()

    def _log_for(self, seen: LocalState) -> StateLog | None:
        if self._log and not self._log.is_long:
            return self._log.append(self.path.parent, changes_between(self._saved.seen, seen))
        if len(whole := encode(seen)) <= _MAX_INLINE_BYTES:
            return None
        return StateLog.begin(self.path.parent, whole, after=self._log)


@contextmanager
def without_logs(paths: Iterable[Path]) -> Iterator[None]:
    """Inside, these journals stay in the first format, which the agent of any release reads."""
    with _saves.paused():
        for path in paths:
            with suppress(Unsupported):  # Its own worker reports that.
                record, log = _read(path)
                if log:
                    write_durably(path, encode(record))
        yield


def _beside_log(record: Record, log: StateLog) -> dict[str, object]:
    data = vars(record) | {"format": FORMAT_WITH_LOG, "seen": log}
    if (unsent := record.unsent) and unsent.seen:
        data["unsent"] = vars(unsent) | {"seen": changes_between(record.seen, unsent.seen)}
    return data


def _with_states(data: dict[str, Any], seen: dict[str, Any]) -> dict[str, Any]:
    if (unsent := data["unsent"]) and unsent["seen"] is not None:
        unsent["seen"] = apply_changes(deepcopy(seen), unsent["seen"])
    return data | {"format": FORMAT, "seen": seen}


def _read(path: Path) -> tuple[Record, StateLog | None]:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT_WITH_LOG:
            raise Unsupported(
                f"cannot read {path}: its format is {data['format']}, newer than this agent's",
                cure="upgrade the controller",
            )
        if data["format"] != FORMAT_WITH_LOG:
            return decode(Record, data), None
        log = decode(StateLog, data["seen"])
        return decode(Record, _with_states(data, log.read(path.parent))), log
    except FileNotFoundError:
        return Record(), None
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unsupported(
            f"cannot read {path}: it is damaged ({error})",
            cure="restore it, or remove the unit with --force, which may destroy its machine",
        ) from None
