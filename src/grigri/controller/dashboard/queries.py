"""The dashboard's queries. Each is answered by ordinary requests, with the user's permissions."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from grigri.controller.api.service import Service
from grigri.controller.auth.authentication import UserCaller
from grigri.controller.dashboard.overview import Consumer, overview
from grigri.domain.documents import Json
from grigri.domain.names import is_machine, unit_tag
from grigri.domain.status import HookRun
from grigri.wire.changes import AwaitChange, offers_digest_of
from grigri.wire.details import ShowStatusLog, ShowUnit
from grigri.wire.models import FindModels
from grigri.wire.offers import ListOffers
from grigri.wire.requests import Reply, Request
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.status import LogPage, ReadLog
from grigri.wire.users import BROWSER_SESSION_PREFIX, LogIn, LogOut, new_token
from grigri.wire.why import Explanation, Why

_GATHERING = 0.1  # Changes come in bursts, and one look can show a whole burst.
_RECHECK_SECONDS = 10  # A cause can come with no change to the model, as when a node falls silent.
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
    explained: str = ""  # the digest of the causes that it shows
    offers: str = ""  # and that of the consumed offers


@dataclass(frozen=True)
class AboutEntity:
    model: str
    entity: str


@dataclass(frozen=True)
class AboutLog:
    model: str
    read: ReadLog


async def log_in(visitor: Visitor, asked: Nothing) -> Json:
    session = new_token(BROWSER_SESSION_PREFIX)
    account = await visitor.call(LogIn(session))
    return {"user": account.user, "session": session}


async def log_out(visitor: Visitor, asked: LogOut) -> Json:
    await visitor.call(asked)
    return {}


async def models(visitor: Visitor, asked: Nothing) -> list[str]:
    listed = sorted(await visitor.call(FindModels()), key=lambda m: (m.is_controller, m.full_name))
    return [model.full_name for model in listed]


async def model_overview(visitor: Visitor, asked: AboutModel) -> Json | None:
    """A long poll, held until the model changes. There is no answer if nothing has."""
    change = AwaitChange(asked.since, _RECHECK_SECONDS, asked.offers)
    if not await visitor.call(change, asked.model):
        if _digest(await visitor.call(Why(), asked.model)) == asked.explained:
            return None
    elif asked.since >= 0:
        await asyncio.sleep(_GATHERING)
    # Read first, so that a change which `why` misses brings the page back at once.
    snapshot = await visitor.call(ReadSnapshot(), asked.model)
    why = await visitor.call(Why(), asked.model)
    causes = [cause.in_model(asked.model) for cause in why.causes]
    explained = {"causes": causes, "cut": why.cut, "explained": _digest(why)}
    seen = {"revision": snapshot.revision, "offersDigest": offers_digest_of(snapshot)}
    consumers = await _consumers(visitor, asked.model) if snapshot.offers else {}
    return seen | explained | await asyncio.to_thread(overview, snapshot, consumers)


async def _consumers(visitor: Visitor, model: str) -> dict[int, Consumer]:
    offers = await visitor.call(ListOffers(), model)
    readable = {each.uuid: each.full_name for each in await visitor.call(FindModels())}
    return {
        each.relation_id: Consumer(
            each.username, each.source_model_uuid, readable.get(each.source_model_uuid, "")
        )
        for offer in offers
        for each in offer.connections
    }


def _digest(why: Explanation) -> str:
    return sha256(repr(why).encode()).hexdigest()


async def details(visitor: Visitor, asked: AboutEntity) -> Json:
    name, model = asked.entity, asked.model
    is_unit = "/" in name and not is_machine(name)
    kinds = ("workload", "juju-machine", "application")
    statuses = await visitor.call(ShowStatusLog(name, kinds, _MOST_EVENTS), model)
    events = [(each.since, {"state": each.state, "message": each.message}) for each in statuses]
    relations = []
    if is_unit:
        hooks = ReadLog(last=_MOST_EVENTS, include=(unit_tag(name),), only_hooks=True)
        records = (await visitor.call(hooks, model)).records
        events += [(each.time, _hook_event(each.hook)) for each in records if each.hook]
        relations = (await visitor.call(ShowUnit(name), model)).relations
    events.sort(key=lambda event: event[0])
    timeline = [{"time": time} | event for time, event in reversed(events)]
    return {"timeline": timeline, "relations": relations}


def _hook_event(run: HookRun) -> Json:
    state = "ran" if run.result == "ok" else run.result
    return {"hook": run.name, "state": state, "message": run.failure, "seconds": run.seconds}


async def log(visitor: Visitor, asked: AboutLog) -> LogPage:
    if asked.read.wait:
        await asyncio.sleep(_GATHERING)
    return await visitor.call(asked.read, asked.model)


QUERIES: dict[str, Callable[[Visitor, Any], Awaitable[object]]] = {
    "log-in": log_in,
    "log-out": log_out,
    "models": models,
    "overview": model_overview,
    "details": details,
    "log": log,
}
