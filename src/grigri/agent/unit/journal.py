"""The journal: the state that must survive a crash, in one file for each unit and machine task.

A hook or task is synced as `running` before it starts, and as `unsent` when it has ended. So one
that is found running was interrupted, and one that is found unsent only needs sending again. Field
names are part of the file's format.
"""

import json
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState
from grigri.domain.errors import Unsupported
from grigri.domain.frozen import frozen
from grigri.domain.status import HookFailure
from grigri.durable import write_durably
from grigri.wire.agent import FinishTask
from grigri.wire.codec import decode, encode
from grigri.wire.hooks import HookWrites

FORMAT = 1


@frozen
class Running:
    context: str  # the JUJU_CONTEXT_ID of its processes
    revision: int = 0  # of the view that it began in
    hook: Hook | None = None
    task: int | None = None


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
    attempts: int = 1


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
        self.record = _read(path)

    def save(self, **changes: Any) -> None:
        record = replace(self.record, **changes)
        write_durably(self.path, encode(record))
        self.record = record


def _read(path: Path) -> Record:
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > FORMAT:
            raise Unsupported(
                f"cannot read {path}: its format is {data['format']}, newer than this agent's",
                cure="upgrade the controller",
            )
        return decode(Record, data)
    except FileNotFoundError:
        return Record()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unsupported(
            f"cannot read {path}: it is damaged ({error})",
            cure="restore it, or remove the unit with --force, which may destroy its machine",
        ) from None
