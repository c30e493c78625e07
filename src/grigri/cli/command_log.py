"""The log of one command: its progress, warnings and errors, each with its time and level."""

import os
import sys
import time
from collections.abc import Callable

from grigri.domain.errors import Misuse, quoted

_LEVELS = ("TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")


def open_log(to_stderr: bool, path: str | None, config: str | None) -> Callable[[str, str], None]:
    """`config` is in Juju's syntax. A command has one logger, so only the root's level counts."""
    least = _LEVELS.index(_root_level(config or ""))

    def log(level: str, text: str) -> None:
        if _LEVELS.index(level) < least:
            return
        line = f"{time.strftime('%H:%M:%S')} {level} {text}\n"
        if to_stderr and level == "INFO":  # The others are there in any case.
            sys.stderr.write(line)
        if path:
            with open(path, "a", encoding="utf-8") as file:
                file.write(f"{time.strftime('%Y-%m-%d')} {line}")

    if path:
        # Now, to refuse a bad path before the command does anything.
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    return log


def _root_level(config: str) -> str:
    chosen = "INFO"
    for part in filter(str.strip, config.replace(":", ";").split(";")):
        logger, _, level = (word.strip() for word in part.rpartition("="))
        level = "WARNING" if level.upper() == "WARN" else level.upper()
        if level not in _LEVELS:
            raise Misuse(f"{quoted(part)} sets no level", cure="write it like <root>=DEBUG")
        chosen = level if logger in ("", "<root>") else chosen
    return chosen
