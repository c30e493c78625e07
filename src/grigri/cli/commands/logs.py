"""debug-log: the model's log, and what is added to it."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import get_args

from grigri.cli.command import (
    COLOR,
    ENTITY,
    MODEL,
    UTC,
    Arguments,
    Command,
    count,
    duration,
    output_flags,
)
from grigri.cli.output import wants_color
from grigri.cli.render.colors import color_of, paint
from grigri.cli.render.text import printable
from grigri.cli.render.times import log_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Invalid, Misuse, Unavailable, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.log_levels import LogLevel
from grigri.domain.names import is_application, machine_tag, unit_tag
from grigri.wire.requests import MAX_WAIT
from grigri.wire.status import LogRecord, ReadLog

_DEFAULT_LINES = 10


def _level(text: str) -> str:
    level = "WARNING" if text.upper() == "WARN" else text.upper()
    if level not in get_args(LogLevel):
        raise Invalid(f"{quoted(text)} is not one of {', '.join(get_args(LogLevel))}")
    return level


@Command(
    "",
    MODEL,
    Flag("include i", "Only this machine, unit or application", repeats=True, completes=ENTITY),
    Flag("exclude x", "Not this machine, unit or application", repeats=True, completes=ENTITY),
    Flag("include-module", "Only this logging module", repeats=True),
    Flag("exclude-module", "Not this logging module", repeats=True),
    Flag("level l", "The lowest level to show, like WARNING", read=_level, default="TRACE"),
    Flag("lines n", "Start this many lines before the end (default 10)", read=count),
    Flag("limit", "Show this many of the latest lines and exit; 0 is all", read=count),
    switch("replay", "Start at the log's beginning"),
    switch("tail", "Wait for new lines, which is the default on a terminal"),
    switch("no-tail", "Stop at the log's end"),
    switch("date", "Show dates as well as times"),
    switch("ms", "Show milliseconds"),
    switch("retry", "Connect again when the controller is lost"),
    Flag("retry-delay", "Time between those tries (default 1s)", read=duration, default=1.0),
    output_flags("text", "json")[0],
    UTC,
    COLOR,
    lacks="exclude-label exclude-labels include-label include-labels location o output",
)
def debug_log(args: Arguments) -> None:
    """Show the model's log: that of its units and machines, and the controller's lines on it.

    The controller's entity is controller-0, or another number on another of its nodes.

    Examples:
        grigri debug-log --include web/0 --level WARNING
        grigri debug-log --replay --no-tail
        grigri debug-log --include controller-0 --include machine-0
    """
    if args.tail and (args.no_tail or args.limit is not None):
        raise Misuse("--tail cannot be used with --no-tail or --limit")
    if args.lines is not None and (args.replay or args.limit is not None):
        raise Misuse("--lines cannot be used with --replay or --limit")
    request = ReadLog(
        last=_backlog(args),
        level=args.level,
        include=tuple(map(_tag_pattern, args.include)),
        exclude=tuple(map(_tag_pattern, args.exclude)),
        include_modules=tuple(args.include_module),
        exclude_modules=tuple(args.exclude_module),
    )
    color = wants_color(args)
    with Client.for_model(args.model) as client:
        for record in islice(_records(client, request, args), args.limit or None):
            terminal.write(_line(record, args, color) + "\n")


def _tag_pattern(text: str) -> str:
    """For a machine, a unit, an application or a tag. No unit's or machine's tag is a name."""
    if is_application(application := text.removesuffix("/*")):
        return f"application-{application}"
    if text[:1].isdigit():
        return machine_tag(text)
    if "/" not in text and text.startswith(("unit-", "machine-", "controller-", "*")):
        return text
    if "/" not in text and "*" not in text:
        terminal.warn(f"{quoted(text)} is not the name of an application, a machine or a unit")
    return unit_tag(text)


def _backlog(args: Arguments) -> int | None:
    if args.replay or args.limit == 0:
        return None
    return int(args.limit or (_DEFAULT_LINES if args.lines is None else args.lines))


def _records(client: Client, request: ReadLog, args: Arguments) -> Iterator[LogRecord]:
    follow = args.tail or (sys.stdout.isatty() and not args.no_tail and args.limit is None)
    while True:
        try:
            page = client.call(request)
        except Unavailable as error:
            if not args.retry:
                raise
            terminal.progress(f"Trying again: {error.cause}")
            time.sleep(args.retry_delay)
            continue
        yield from page.records
        if not (page.more or follow):
            return
        request = replace(request, after=page.cursor, last=None, wait=MAX_WAIT if follow else 0)


def _line(record: LogRecord, args: Arguments, color: bool) -> str:
    if args.format == "json":
        moment = log_time(record.time, utc=True, date=True, milliseconds=True)
        fields = {
            "timestamp": moment.replace(" ", "T") + "Z",
            "entity": record.entity,
            "level": record.level,
            "module": record.module,
            "message": record.message,
        }
        return json.dumps(fields, separators=(",", ":"))
    moment = log_time(record.time, utc=args.utc, date=args.date, milliseconds=args.ms)
    level = paint(record.level, color_of(record.level) if color else None)
    return f"{record.entity}: {moment} {level} {printable(f'{record.module} {record.message}')}"
