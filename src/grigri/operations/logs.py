"""The model's log, which keeps its newest `MAX_ENTRIES` lines."""

from typing import get_args

import sqlalchemy as sa

from grigri.domain.errors import Invalid
from grigri.domain.names import machine_tag, unit_tag
from grigri.domain.status import clipped
from grigri.operations.scope import AgentScope, Held, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.history import LogEntry
from grigri.store.records.models import Counter
from grigri.store.tables import columns
from grigri.wire.agent import MAX_LOG_BATCH, SendLogs
from grigri.wire.status import LogLevel, LogPage, LogRecord, ReadLog

MAX_ENTRIES = 200_000
_PAGE = 2000
_MAX_FILTERS = 100
_LEVELS: tuple[LogLevel, ...] = get_args(LogLevel)


def send_logs(model: AgentScope, request: SendLogs) -> None:
    if len(request.records) > MAX_LOG_BATCH:
        raise Invalid(f"a batch holds at most {MAX_LOG_BATCH} log records")
    machine = machine_tag(model.caller.id)
    units = set(map(unit_tag, model.pluck(Unit, "name", machine=model.caller.id)))
    # No agent may speak for another's unit. The last words of its own dropped ones land here too.
    append_log(
        model,
        [
            LogRecord(
                r.time, r.entity if r.entity in units else machine, r.level, r.module, r.message
            )
            for r in request.records
        ],
    )


def append_log(model: ModelScope, records: list[LogRecord]) -> None:
    first = model.next_number("log", len(records), first=1)
    model.insert_all(
        [
            LogEntry(
                n, r.time, r.entity, _LEVELS.index(r.level), r.module[:256], clipped(r.message)
            )
            for n, r in enumerate(records, first)
        ]
    )
    if first > MAX_ENTRIES:
        model.delete_where(LogEntry, columns(LogEntry).id < first - MAX_ENTRIES)


def read_log(model: ModelScope, request: ReadLog) -> LogPage | Held[LogPage]:
    number, wanted, after = columns(LogEntry).id, _filters(request), request.after
    counter = model.get(Counter, "log")
    newest = counter.next - 1 if counter else 0
    if request.last is not None:
        last = max(0, min(request.last, MAX_ENTRIES))
        tail = model.find(LogEntry, *wanted, order=[number.desc()], limit=last)
        after = tail[-1].id - 1 if tail else newest
    entries = model.find(LogEntry, number > after, *wanted, order=[number], limit=_PAGE)
    more = len(entries) == _PAGE
    page = LogPage(
        [LogRecord(e.time, e.entity, _LEVELS[e.level], e.module, e.message) for e in entries],
        cursor=entries[-1].id if more else newest,
        more=more,
    )
    return page if entries or request.last is not None else Held(page)


def _filters(request: ReadLog) -> list[sa.ColumnElement[bool]]:
    entry = columns(LogEntry)
    given = request.include + request.exclude + request.include_modules + request.exclude_modules
    if len(given) > _MAX_FILTERS or any(len(text) > 256 for text in given):
        raise Invalid(f"the log takes at most {_MAX_FILTERS} filters of 256 characters")

    def entity(pattern: str) -> sa.ColumnElement[bool]:
        escaped = pattern.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        return entry.entity.like(escaped.replace("*", "%"), escape="!")

    def module(name: str) -> sa.ColumnElement[bool]:
        return (entry.module == name) | entry.module.startswith(f"{name}.", autoescape=True)

    conditions = [entry.level >= _LEVELS.index(request.level)]
    if request.include:
        conditions.append(sa.or_(*map(entity, request.include)))
    if request.include_modules:
        conditions.append(sa.or_(*map(module, request.include_modules)))
    conditions += [~entity(pattern) for pattern in request.exclude]
    return conditions + [~module(name) for name in request.exclude_modules]
