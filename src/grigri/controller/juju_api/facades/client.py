"""Client: a model's status, now and in the past."""

import asyncio
import time
from datetime import datetime

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.full_status import full_status
from grigri.controller.juju_api.formats.storage_details import filesystems, storage_details, volumes
from grigri.controller.juju_api.formats.tags import parse_tag
from grigri.controller.juju_api.formats.times import timestamp
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, quoted
from grigri.wire.details import PastStatus, ShowStatusLog
from grigri.wire.snapshot import ReadSnapshot

CLIENT = Facade("Client", (6, 7, 8))

_HISTORIES = {
    "unit": ("juju-unit", "workload"),
    "juju-container": ("juju-machine",),
    "container": ("machine",),
    "saas": ("saas",),
    "model": ("model",),
} | {kind: (kind,) for kind in ("juju-unit", "workload", "juju-machine", "machine", "application")}


class StatusParams(Params):
    patterns: tuple[str, ...] = ()
    include_storage: bool = False


class HistoryFilter(Params):
    size: int = 0
    date: datetime | None = None
    delta: int = 0  # nanoseconds before now
    exclude: tuple[str, ...] = ()  # messages


class HistoryRequest(Params, rename="camel"):
    tag: str
    history_kind: str
    size: int = 0
    filter: HistoryFilter = field(default_factory=HistoryFilter)


class HistoryRequests(Params):
    requests: tuple[HistoryRequest, ...] = ()


@CLIENT.method("FullStatus")
async def status(peer: Peer, params: StatusParams) -> Json:
    snapshot = await peer.call(ReadSnapshot(params.patterns, asked_bases=True))
    document = await asyncio.to_thread(full_status, snapshot)
    if params.include_storage:
        listed = snapshot.storage
        document["storage"] = [storage_details(each) for each in listed]
        document |= {"filesystems": filesystems(listed), "volumes": volumes(listed)}
    return document


@CLIENT.method("StatusHistory")
async def status_history(peer: Peer, params: HistoryRequests) -> Json:
    async def history(asked: HistoryRequest) -> Json:
        if asked.history_kind not in _HISTORIES:
            cure = f"use {', '.join(_HISTORIES)}"
            raise Invalid(f"{quoted(asked.history_kind)} is not a kind of history", cure=cure)
        if (size := asked.filter.size or asked.size) < 0:
            raise Invalid("the size of a history cannot be negative")
        entity = parse_tag(asked.tag, "unit", "machine", "application", "model")[1]
        request = ShowStatusLog(entity, _HISTORIES[asked.history_kind], after=_start(asked.filter))
        kept = [e for e in await peer.call(request) if e.message not in asked.filter.exclude]
        return {"history": {"statuses": [_past(each) for each in kept[-size:]]}}

    return await results(params.requests, history)


def _start(wanted: HistoryFilter) -> float:
    if wanted.delta:
        return time.time() - wanted.delta / 1e9
    return wanted.date.timestamp() if wanted.date else 0


def _past(event: PastStatus) -> Json:
    return {
        "status": event.state,
        "info": event.message,
        "since": timestamp(event.since),
        "kind": event.kind,
    }
