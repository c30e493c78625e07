"""What the page may ask. Each answer is made of requests, under its visitor's permissions."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import UserCaller
from grigri.controller.dashboard.overview import overview
from grigri.controller.dashboard.timeline import AGENT_MODULE, timeline
from grigri.domain.names import is_machine, unit_tag
from grigri.wire.changes import AwaitChange
from grigri.wire.models import FindModels
from grigri.wire.requests import MAX_WAIT, Document, Reply, Request
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.status import LogPage, ReadLog, ShowStatusLog, ShowUnit
from grigri.wire.users import SESSION_PREFIX, LogIn, LogOut, new_token
from grigri.wire.why import Why

_GATHERING = 0.1  # Changes come in bursts, and one look can show a whole burst.
_MOST_EVENTS = 100


@dataclass(frozen=True)
class Visitor:
    service: Service
    user: UserCaller

    async def call(self, request: Request[Reply], model: str = "") -> Reply:
        """`model` is owner/name."""
        return await self.service.call(self.user, request, model.replace("/", ":"))


@dataclass(frozen=True)
class Nothing:
    pass


@dataclass(frozen=True)
class AboutModel:
    model: str
    since: int = -1  # the revision that the page shows


@dataclass(frozen=True)
class AboutEntity:
    model: str
    entity: str


@dataclass(frozen=True)
class AboutLog:
    model: str
    read: ReadLog


async def log_in(visitor: Visitor, asked: Nothing) -> Document:
    session = new_token(SESSION_PREFIX)
    account = await visitor.call(LogIn(session))
    return {"user": account.user, "session": session}


async def log_out(visitor: Visitor, asked: LogOut) -> Document:
    await visitor.call(asked)
    return {}


async def models(visitor: Visitor, asked: Nothing) -> list[str]:
    listed = sorted(await visitor.call(FindModels()), key=lambda m: (m.is_controller, m.full_name))
    return [model.full_name for model in listed]


async def model_overview(visitor: Visitor, asked: AboutModel) -> Document | None:
    """Held until the model changes. There is no answer if it has not."""
    if await visitor.call(AwaitChange(asked.since, MAX_WAIT), asked.model) == asked.since:
        return None
    if asked.since >= 0:
        await asyncio.sleep(_GATHERING)
    # Read first, so that a change which `why` misses brings the page back at once.
    snapshot = await visitor.call(ReadSnapshot(), asked.model)
    why = await visitor.call(Why(), asked.model)
    drawn = await asyncio.to_thread(overview, snapshot)
    return {"revision": snapshot.revision, "causes": why.causes, "cut": why.cut} | drawn


async def details(visitor: Visitor, asked: AboutEntity) -> Document:
    name, model = asked.entity, asked.model
    is_unit = "/" in name and not is_machine(name)
    kinds = ("workload", "juju-machine", "application")
    statuses = await visitor.call(ShowStatusLog(name, kinds, _MOST_EVENTS), model)
    if not is_unit:
        return {"timeline": timeline(statuses, []), "relations": []}
    agents_words = ReadLog(
        last=_MOST_EVENTS, level="INFO", include=(unit_tag(name),), include_modules=(AGENT_MODULE,)
    )
    page = await visitor.call(agents_words, model)
    unit = await visitor.call(ShowUnit(name), model)
    return {
        "timeline": timeline(statuses, page.records),
        "relations": unit.get("relation-info", []),
    }


async def log(visitor: Visitor, asked: AboutLog) -> LogPage:
    if asked.read.wait:
        await asyncio.sleep(_GATHERING)
    return await visitor.call(asked.read, asked.model)


QUESTIONS: dict[str, Callable[[Visitor, Any], Awaitable[object]]] = {
    "log-in": log_in,
    "log-out": log_out,
    "models": models,
    "overview": model_overview,
    "details": details,
    "log": log,
}
