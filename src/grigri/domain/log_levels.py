"""Log levels, and which of them a model's `logging-config` keeps."""

import re
from typing import Literal, get_args

LogLevel = Literal["TRACE", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]
LEVELS: tuple[LogLevel, ...] = get_args(LogLevel)


def level_named(name: str) -> LogLevel | None:
    name = name.strip().upper()
    return next((level for level in LEVELS if name in (level, level.removesuffix("ING"))), None)


def threshold(logging_config: str, module: str) -> LogLevel:
    """The lowest level that a setting like "<root>=INFO;unit=DEBUG" keeps for a module."""
    levels: dict[str, LogLevel] = {"": "INFO"}
    for entry in re.split("[;,]", logging_config):
        name, _, word = entry.rpartition("=")
        if level := level_named(word):
            levels[name.strip().lower().replace("<root>", "")] = level
    while module not in levels:
        module = module.rpartition(".")[0]
    return levels[module]


def is_kept(logging_config: str, module: str, level: LogLevel) -> bool:
    return LEVELS.index(level) >= LEVELS.index(threshold(logging_config, module))
