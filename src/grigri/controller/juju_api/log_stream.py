"""A model's log as Juju streams it: an empty object for "no error", then one for each record."""

import asyncio
from dataclasses import replace
from datetime import datetime
from typing import Literal

import msgspec
from starlette.datastructures import QueryParams
from starlette.websockets import WebSocket

from grigri.controller.juju_api.formats.times import timestamp
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, Unsupported
from grigri.domain.log_levels import LogLevel
from grigri.wire.requests import MAX_WAIT
from grigri.wire.status import LogRecord, ReadLog

_REPEATABLE = (
    "includeEntity",
    "excludeEntity",
    "includeModule",
    "excludeModule",
    "includeLabel",
    "excludeLabel",
)


class _Query(Params, rename="camel", forbid_unknown_fields=True):
    include_entity: tuple[str, ...] = ()
    exclude_entity: tuple[str, ...] = ()
    include_module: tuple[str, ...] = ()
    exclude_module: tuple[str, ...] = ()
    include_label: tuple[str, ...] = ()
    exclude_label: tuple[str, ...] = ()  # No effect: no record has a label.
    version: Literal[1, 2] = 1  # No effect: they differ in the form of labels.
    start_time: datetime | None = None
    level: LogLevel = "TRACE"
    backlog: int = 0  # how many records before the end to start; 0: at the first
    replay: bool = False
    no_tail: bool = False
    max_lines: int = 0  # the last so many, or with `replay` the first


async def stream_log(peer: Peer, socket: WebSocket) -> None:
    sending = asyncio.create_task(_send_records(peer, socket, _read(socket.query_params)))
    closing = asyncio.create_task(_closed(socket))
    try:
        await asyncio.wait([sending, closing], return_when=asyncio.FIRST_COMPLETED)
        if sending.done():
            sending.result()
    finally:
        sending.cancel()
        closing.cancel()


def _read(given: QueryParams) -> _Query:
    values = {key: given.getlist(key) if key in _REPEATABLE else given[key] for key in given}
    try:
        query = msgspec.convert(values, _Query, strict=False)
    except msgspec.ValidationError as error:
        raise Invalid(f"malformed log query: {error}") from None
    if min(query.backlog, query.max_lines) < 0:
        raise Invalid("malformed log query: backlog and maxLines cannot be negative")
    if query.include_label:
        raise Unsupported("grigri's log records have no labels", cure="use --include-module")
    return query


async def _closed(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


async def _send_records(peer: Peer, socket: WebSocket, query: _Query) -> None:
    request = ReadLog(
        last=None if query.replay else query.backlog or query.max_lines or None,
        level=query.level,
        include=query.include_entity,
        exclude=query.exclude_entity,
        include_modules=query.include_module,
        exclude_modules=query.exclude_module,
    )
    page, sent = await peer.call(request), 0
    await socket.send_text("{}\n")  # python-libjuju knows it by these very characters.
    start = query.start_time.timestamp() if query.start_time else 0
    while True:
        for record in (each for each in page.records if each.time >= start):
            await socket.send_json(_message(record))
            if (sent := sent + 1) == query.max_lines:
                return
        if query.no_tail and not page.more:
            return
        wait = 0 if query.no_tail else MAX_WAIT
        page = await peer.call(replace(request, after=page.cursor, last=None, wait=wait))


def _message(record: LogRecord) -> Json:
    return {
        "tag": record.entity,
        "ts": timestamp(record.time),
        "sev": record.level,
        "mod": record.module,
        "loc": "",
        "msg": record.message,
    }
