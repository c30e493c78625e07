"""Logging: the agent's records, hook output as records, and the rotated log files."""

import codecs
import contextlib
import re
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from grigri.domain.limits import AgentLimits
from grigri.domain.log_levels import LogLevel, is_kept
from grigri.domain.names import unit_tag
from grigri.domain.status import HookRun, in_parts
from grigri.wire.status import LogRecord

_LONGEST_LINE = 16 * 1024
_TAIL_LINES = 20
_TAIL_LENGTH = 4000

# Its "File" line, then the lines of source, which are indented further.
_LIBRARY_FRAME = r'  File "(?:[^"\n]*/charm/venv/|/usr/lib/python)[^\n]*\n(?:    [^\n]*\n)*'
_RUN = re.compile(rf'^(?:{_LIBRARY_FRAME})+(?=  File ")', re.MULTILINE)


class AgentLog:
    def __init__(self, folder: Path, send: Callable[[LogRecord], None]) -> None:
        self.logging_config = ""
        self.limits = AgentLimits()
        self._folder = folder
        self._send = send
        self._lock = threading.Lock()
        folder.mkdir(parents=True, exist_ok=True)

    def write(
        self, entity: str, level: LogLevel, module: str, message: str, hook: HookRun | None = None
    ) -> None:
        if not is_kept(self.logging_config, module, level):
            if hook:  # `events` shows it whatever the level; with no message, the log does not
                self._send(LogRecord(time.time(), entity, level, module, "", hook))
            return
        record = LogRecord(time.time(), entity, level, module, message)
        for part in in_parts(message):
            self._send(LogRecord(record.time, entity, level, module, part, hook))
            hook = None  # or a long message would tell of several runs
        with self._lock, contextlib.suppress(OSError):  # a full disk must not fail a hook
            self._append(record)

    def ensure_file(self, entity: str) -> Path:
        path = self._folder / f"{entity}.log"
        if not path.exists():
            # The group lets ubuntu read it without sudo. A host may lack that, or disk space.
            with contextlib.suppress(LookupError, OSError):
                path.touch(0o640)
                shutil.chown(path, group="adm")
        return path

    def _append(self, record: LogRecord) -> None:
        path = self.ensure_file(record.entity)
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(record.time))
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{when} {record.level} {record.module} {record.message}\n")
            if file.tell() > self.limits.log_file_bytes:
                _rotate(path, self.limits.log_file_backups)


def _rotate(path: Path, backups: int) -> None:
    """The newest of the earlier files ends in .1. Any past the number to keep are deleted."""
    endings = (each.suffix[1:] for each in path.parent.glob(f"{path.name}.*"))
    for number in [*sorted((int(e) for e in endings if e.isdecimal()), reverse=True), 0]:
        file = Path(f"{path}.{number}") if number else path
        if number < backups:
            file.replace(f"{path}.{number + 1}")
        else:
            file.unlink()


class HookLog:
    """What one hook says, and the last of it for the record of a failure."""

    def __init__(self, agent_log: AgentLog, unit: str) -> None:
        self._agent_log = agent_log
        self._unit = unit
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)

    @property
    def tail(self) -> str:
        return "\n".join(self._tail)[-_TAIL_LENGTH:]

    def write(
        self, level: LogLevel, source: str, message: str, *, keep_in_tail: bool = True
    ) -> None:
        self._agent_log.write(unit_tag(self._unit), level, f"unit.{self._unit}.{source}", message)
        if keep_in_tail:
            folded = fold_libraries(message[-_LONGEST_LINE:])
            self._tail.extend(folded[-_TAIL_LENGTH:].splitlines())


class LineSplitter:
    """Cuts a stream into lines of bounded length."""

    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="backslashreplace")
        self._rest = ""

    def feed(self, chunk: bytes) -> None:
        *lines, self._rest = (self._rest + self._decoder.decode(chunk)).split("\n")
        for line in lines:
            self._emit(line.rstrip("\r"))
        if len(self._rest) > _LONGEST_LINE:
            self._emit(self._rest)
            self._rest = ""

    def close(self) -> None:
        if rest := self._rest + self._decoder.decode(b"", final=True):
            self._emit(rest)
            self._rest = ""


def fold_libraries(text: str) -> str:
    """Each run of libraries' frames becomes one line. The frame that raised is kept."""
    return _RUN.sub(_note, text)


def _note(run: re.Match[str]) -> str:
    count = len(re.findall(r'^  File "', run[0], re.MULTILINE))
    return run[0] if count == 1 else f"  ({count} frames of libraries are in the log)\n"
