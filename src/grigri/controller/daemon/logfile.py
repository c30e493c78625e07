"""The controller's own log file: bounded in size, and quiet about a fault that goes on."""

import contextlib
import logging
import os
from logging.handlers import RotatingFileHandler
from pathlib import Path

from grigri.domain.errors import GrigriError

MAX_LOG_BYTES = 10 * 2**20  # one earlier file is kept as well
REPEAT_SECONDS = 60
_MAX_REMEMBERED = 10_000


class LogFile(RotatingFileHandler):
    def __init__(self, path: Path, max_bytes: int = MAX_LOG_BYTES) -> None:
        super().__init__(path, maxBytes=max_bytes, backupCount=1, errors="backslashreplace")
        self._written: dict[str, float] = {}  # when each recent line last was

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        line = f"{record.getMessage()}: {error}" if error else record.getMessage()
        if self._is_repeat(line, record.created):
            return
        if isinstance(error, GrigriError):  # Its cause says all that a traceback would.
            plain = {"msg": line, "args": None, "exc_info": None, "exc_text": None}
            record = logging.makeLogRecord(vars(record) | plain)
        super().emit(record)

    def doRollover(self) -> None:
        """Standard error follows, if it went here; else it would fill a file that has gone."""
        shared = self.stream and os.path.sameopenfile(self.stream.fileno(), 2)
        super().doRollover()
        if shared and self.stream:
            os.dup2(self.stream.fileno(), 2)

    def handleError(self, record: logging.LogRecord) -> None:
        """The disk is full, and there is nowhere to say so. The next line opens the file anew."""
        stream, self.stream = self.stream, None  # type: ignore[assignment, unused-ignore]
        with contextlib.suppress(OSError):
            if stream:
                stream.close()

    def _is_repeat(self, line: str, now: float) -> bool:
        if 0 <= now - self._written.get(line, 0) < REPEAT_SECONDS:
            return True
        if len(self._written) >= _MAX_REMEMBERED:
            self._written.clear()
        self._written[line] = now
        return False
