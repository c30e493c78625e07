"""The user's terminal: results on stdout; notes, warnings, progress and prompts on stderr.

Whatever is said on stderr is stripped of control characters here, whoever wrote it.
"""

from __future__ import annotations

import io
import os
import sys

from grigri.cli.render.text import one_line, printable
from grigri.client.notices import notices
from grigri.domain.errors import GrigriError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

    from grigri.wire.requests import Outcome


class Terminal:
    def __init__(self) -> None:
        self.program = "grigri"  # the name that the user calls it by
        self.quiet = self.verbose = self.debug = False
        self.log: Callable[[str, str], None] | None = None  # takes a level and a line
        self.warned: set[str] | None = None  # While it is set, no warning in it is repeated.
        self._progress = ""

    def open(self) -> None:
        self.log = self.warned = None
        notices.send_to(self.progress, self.warn)
        for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
            if getattr(sys, name) is None:  # The caller closed it.
                setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
            stream = getattr(sys, name)
            if isinstance(stream, io.TextIOWrapper):
                # Whatever the locale, as output is saved to files that are read back as UTF-8.
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def close(self) -> None:
        self.end_progress()
        try:
            sys.stdout.flush()
        except OSError:  # Already reported. Python would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def write(self, text: str) -> None:
        self.end_progress()
        sys.stdout.write(text)
        sys.stdout.flush()

    def relay(self, data: bytes, stream: TextIO) -> None:
        """Another program's output, byte for byte unless it goes to a terminal."""
        self.end_progress()
        if data and stream.isatty():
            stream.write(printable(data.decode(errors="replace")).removesuffix("\n") + "\n")
        else:
            left = memoryview(data)
            while left:  # An unbuffered stream may take only a part.
                left = left[stream.buffer.write(left) :]
        stream.flush()

    def note(self, text: str) -> None:
        if not self.quiet:
            self._say(printable(text))

    def warn(self, text: str, *, repeat: bool = False) -> None:
        if self.warned is not None and not repeat:
            if text in self.warned:
                return
            self.warned.add(text)
        self._record("WARNING", text)
        self._say(f"WARNING {one_line(text)}")

    def error(self, text: str) -> None:
        self._record("ERROR", text)
        self._say(f"ERROR {one_line(text)}")

    def report(self, outcome: Outcome) -> None:
        for warning in outcome.warnings:
            self.warn(warning)
        for note in outcome.notes:
            self.note(note)

    def progress(self, text: str) -> None:
        """Say what is going on, in a line that the next output replaces."""
        text = one_line(text)
        if text == self._progress:
            return
        self._record("INFO", text)
        if self.quiet:
            return
        if self.verbose:
            self._say(text)
        elif _is_screen(sys.stderr):
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            sys.stderr.write(f"\r\x1b[K{text[: width - 1]}")
            sys.stderr.flush()
        self._progress = text

    def end_progress(self) -> None:
        if self._progress and not self.verbose and _is_screen(sys.stderr):
            sys.stderr.write("\r\x1b[K")
            sys.stderr.flush()
        self._progress = ""

    def ask(self, question: str) -> str:
        self._say(printable(question), end="")
        answer = sys.stdin.readline()
        if not (answer and sys.stdin.isatty()):
            self._say("")
        if not answer:
            raise GrigriError(
                "cannot ask for confirmation: standard input gave no answer",
                cure="pass --no-prompt to go ahead without one",
            )
        return answer.strip()

    @property
    def is_screen(self) -> bool:
        """Whether results go to something that acts on escape codes."""
        return _is_screen(sys.stdout)

    def _record(self, level: str, text: str) -> None:
        if self.log:
            self.end_progress()
            self.log(level, one_line(text))

    def _say(self, text: str, end: str = "\n") -> None:
        self.end_progress()
        sys.stderr.write(text + end)
        sys.stderr.flush()


def _is_screen(stream: object) -> bool:
    return isinstance(stream, io.IOBase) and stream.isatty() and os.environ.get("TERM") != "dumb"


terminal = Terminal()
