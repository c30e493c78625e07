"""The model's log, which keeps its newest `model-logs-size` and takes each machine's at a rate."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import accumulate, count
from math import ceil
from typing import Any

import sqlalchemy as sa

from grigri.domain.controller_config import size_in_bytes
from grigri.domain.errors import Invalid
from grigri.domain.log_levels import LEVELS, LogLevel, is_kept
from grigri.domain.names import machine_tag, unit_tag
from grigri.domain.status import clipped
from grigri.operations.controller_settings import controller_config
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, KeepWaiting, ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.logs import LogEntry
from grigri.store.records.models import Counter
from grigri.store.records.running import LogAllowance
from grigri.store.tables import columns
from grigri.wire.agent import MAX_LOG_BATCH, SendLogs
from grigri.wire.status import LogPage, LogRecord, ReadLog

BURST_SECONDS = 60  # A machine that has been quiet may send this long's records at once.
_ROW_OVERHEAD = 100
_MAX_NAME = 256
_PAGE = 2000
_MAX_FILTERS = 100
_TRIM_STEPS = 512  # A full log loses this fraction of itself at a time.


@route(access="agent", writes=True)
def send_logs(model: AgentScope, request: SendLogs) -> None:
    store_logs(model, request.records, model.pluck(Unit, lambda u: u.name, machine=model.caller.id))


def store_logs(model: AgentScope, sent: list[LogRecord], own_units: Iterable[str]) -> None:
    if len(sent) > MAX_LOG_BATCH:
        raise Invalid(f"a batch holds at most {MAX_LOG_BATCH} log records")
    machine, units = machine_tag(model.caller.id), set(map(unit_tag, own_units))
    config = controller_config(model)
    allowed = _allow(model, sent, config["agent-log-rate"])
    # No agent may speak for another's unit. The last words of its own dropped ones land here too.
    records = [r if r.entity in units else replace(r, entity=machine) for r in allowed]
    if len(allowed) < len(sent) and _should_warn_of_loss(model):
        loss = "dropping log records that come faster than agent-log-rate; /var/log/juju has them"
        records.append(LogRecord(model.now, machine, "WARNING", "grigri", loss))
    if records:
        _append(model, config, records)


def write_log(
    model: ModelScope, level: LogLevel, worker: str, message: str, *, entity: str = ""
) -> None:
    """A line of the controller's. Every reader of the model sees it, so it holds no secret."""
    module, entity = f"grigri.{worker}", entity or f"controller-{model.context.node}"
    if is_kept(model.config["logging-config"], module, level):
        record = LogRecord(model.now, entity, level, module, message)
        _append(model, controller_config(model), [record])


def _allow(model: AgentScope, wanted: list[LogRecord], rate: int) -> list[LogRecord]:
    """The records that the machine may log now. Its allowance fills at `rate` a second.

    Hook runs may overdraw it by one burst, so that a charm which floods the log hides none.
    """
    full = LogAllowance(model.caller.id, rate * BURST_SECONDS, model.now)
    last = model.get(LogAllowance, model.caller.id) or model.insert(full)
    left = min(full.records, last.records + max(0, model.now - last.time) * rate)
    allowed: list[LogRecord] = []
    for record in wanted:
        if left - len(allowed) + (full.records if record.hook else 0) >= 1:
            allowed.append(record)
    model.update(last, records=left - len(allowed), time=model.now)
    return allowed


def _should_warn_of_loss(model: AgentScope) -> bool:
    """Seldom, or the warnings would be a flood of their own."""
    allowance = model.one(LogAllowance, model.caller.id)
    if is_due := not 0 <= model.now - allowance.warned < BURST_SECONDS:
        model.update(allowance, warned=model.now)
    return is_due


def _append(model: ModelScope, config: Mapping[str, Any], records: list[LogRecord]) -> None:
    kept = [_bounded(record) for record in records]
    sizes = [_size(record) for record in kept]
    numbers = count(model.next_number("log", len(kept), first=1))
    before = model.next_number("log-bytes", sum(sizes))
    positions = accumulate(sizes, initial=before)
    model.insert_all(
        [
            LogEntry(n, r.time, r.entity, LEVELS.index(r.level), r.module, r.message, at, r.hook)
            for r, n, at in zip(kept, numbers, positions, strict=False)
        ]
    )
    if (start := _start_of_log(config, before + sum(sizes))) > _start_of_log(config, before):
        _trim(model, start)


def _bounded(record: LogRecord) -> LogRecord:
    if run := record.hook:
        failure, cause = clipped(run.failure), clipped(run.cause)
        run = replace(run, name=run.name[:_MAX_NAME], failure=failure, cause=cause)
    module, message = record.module[:_MAX_NAME], clipped(record.message)
    return LogRecord(record.time, record.entity, record.level, module, message, run)


def _size(record: LogRecord) -> int:
    of_hook = record.hook.name + record.hook.failure + record.hook.cause if record.hook else ""
    return len((record.module + record.message + of_hook).encode()) + _ROW_OVERHEAD


def trim_log(model: ModelScope, config: Mapping[str, Any]) -> None:
    if logged := model.get(Counter, "log-bytes"):
        _trim(model, _start_of_log(config, logged.next))


def _start_of_log(config: Mapping[str, Any], logged: int) -> int:
    """The position from which entries are kept, once the model has logged so many bytes."""
    size = size_in_bytes(config, "model-logs-size")
    step = size // _TRIM_STEPS
    return max(0, ceil((logged - size) / step) * step)


def _trim(model: ModelScope, start: int) -> None:
    entry = columns(LogEntry)
    if start:
        # In the order of the key, this reads only the entries that are to go.
        (oldest,) = model.find(LogEntry, entry.position >= start, order=[entry.id], limit=1)
        model.delete_where(LogEntry, entry.id < oldest.id)


@route(access="read", writes=False)
def read_log(model: ModelScope, request: ReadLog) -> LogPage | KeepWaiting[LogPage]:
    number, wanted, after = columns(LogEntry).id, _filters(request), request.after
    counter = model.get(Counter, "log")
    newest = counter.next - 1 if counter else 0
    if after > newest:  # The reader has followed another history.
        after = model.record.restored - 1
    if request.last is not None:
        own = sa.select(number).where(number.table.c.model == model.record.uuid, *wanted)
        tail = own.order_by(number.desc()).limit(max(0, request.last)).subquery()
        first = model.session.connection.scalar(sa.select(sa.func.min(tail.c.id)))
        after = newest if first is None else first - 1
    entries = model.find(LogEntry, number > after, *wanted, order=[number], limit=_PAGE)
    more = len(entries) == _PAGE
    page = LogPage(
        [
            LogRecord(e.time, e.entity, LEVELS[e.level], e.module, e.message, e.hook)
            for e in entries
        ],
        cursor=entries[-1].id if more else newest,
        more=more,
    )
    return page if entries or request.last is not None else KeepWaiting(page)


def _filters(request: ReadLog) -> list[sa.ColumnElement[bool]]:
    entry = columns(LogEntry)
    given = request.include + request.exclude + request.include_modules + request.exclude_modules
    if len(given) > _MAX_FILTERS or any(len(text) > 256 for text in (*given, request.text)):
        raise Invalid(f"the log takes at most {_MAX_FILTERS} filters of 256 characters")

    def entity(pattern: str) -> sa.ColumnElement[bool]:
        kind, _, name = pattern.partition("-")
        if kind == "application" and "*" not in name:
            return sa.func.rtrim(entry.entity, "0123456789") == unit_tag(f"{name}/")
        escaped = pattern.replace("!", "!!").replace("%", "!%").replace("_", "!_")
        return entry.entity.like(escaped.replace("*", "%"), escape="!")

    def module(name: str) -> sa.ColumnElement[bool]:
        return (entry.module == name) | entry.module.startswith(f"{name}.", autoescape=True)

    conditions = [entry.level >= LEVELS.index(request.level)]
    if request.only_hooks:
        conditions.append(entry.hook.is_not(None))
    else:
        conditions.append(entry.hook.is_(None) | (entry.message != ""))
    if request.text:
        # Not LIKE, for which SQLite knows the case of ASCII letters alone.
        line = entry.entity + " " + entry.module + " " + entry.message
        conditions.append(line.regexp_match(f"(?i){re.escape(request.text)}"))
    if request.include:
        conditions.append(sa.or_(*map(entity, request.include)))
    if request.include_modules:
        conditions.append(sa.or_(*map(module, request.include_modules)))
    conditions += [~entity(pattern) for pattern in request.exclude]
    return conditions + [~module(name) for name in request.exclude_modules]
