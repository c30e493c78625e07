"""The three steps that carry one half of a relation to the other, each in its own transaction.

`gather` reads what is new, `deliver` writes it into the other model, and `acknowledge` records
that. Any of them may be repeated. A half is written only from its other half's job, so news
arrives in order. A half stays until its own job has told the other of its end, so neither is
ever left alone.
"""

from dataclasses import dataclass
from functools import partial

from grigri.domain.errors import Conflict, NotFound
from grigri.domain.relations import End
from grigri.domain.status import Status
from grigri.operations.offers.remote_applications import (
    consumer_name,
    far_side,
    origin_of,
    put_remote_application,
)
from grigri.operations.offers.suspending import set_suspension
from grigri.operations.offers.terms import standing_offers, withdrawn
from grigri.operations.relations.relations import add_relation
from grigri.operations.removal.removal import (
    delete_relation_if_done,
    mark_application_dying,
    mark_relation_dying,
)
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.offers import Consumer, MirrorMark, Saas
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.tables import columns
from grigri.wire.offers import GetRelationModel


@dataclass(frozen=True)
class News:
    """What has happened in one half of a relation since the other last heard."""

    model: str  # the UUID of the model that tells
    revision: int
    origin: Saas | Consumer
    own: Side
    stand_in: Side
    members: list[Member]  # only those that changed
    opening: bool  # the offering model may not have its half yet
    ended: bool
    suspension: Status | None = None  # from the offering half, which then passes on no data


def gather(model: ModelScope, application: str) -> list[News]:
    """The news in each relation of a remote application."""
    origin = origin_of(model, application)
    if origin is None:
        return []
    found = (_news(model, origin, side) for side in model.find(Side, application=application))
    return [news for news in found if news]


def _news(model: ModelScope, origin: Saas | Consumer, stand_in: Side) -> News | None:
    relation = model.one(Relation, stand_in.relation)
    if not relation.mirrored:
        return None
    mark = model.get(MirrorMark, relation.id)
    since = mark.revision if mark else 0
    own = model.one(Side, relation.id, stand_in.remote)
    opening, ended = mark is None and isinstance(origin, Saas), relation.life == "dying"
    news = partial(News, model.record.uuid, model.revision, origin, own, stand_in)
    if relation.suspension and isinstance(origin, Consumer):
        return news([], opening, ended, relation.suspension)
    members = model.find(
        Member,
        columns(Member).changed > since,
        relation=relation.id,
        application=own.application,
        principal="",
    )
    if mark and not (ended or members or own.version > since):
        return None
    return news(members, opening, ended)


def deliver(other: ModelScope, news: News) -> None:
    """Raises `Conflict` if the other model has no half of the relation, and will make none."""
    side = far_side(other, news.model, news.own.relation, news.origin)
    if side is None:
        if news.ended:
            return
        if not (news.opening and isinstance(news.origin, Saas)):
            raise Conflict("the other model has removed the relation")
        side = _open(other, news, news.origin)
    relation = other.one(Relation, side.relation)
    if relation.life != "alive":
        return
    if isinstance(news.origin, Consumer) and relation.suspension != news.suspension:
        set_suspension(other, relation, news.suspension)
    if side.data != news.own.data and not news.suspension:
        other.update(side, data=news.own.data, version=other.revision)
        other.wake_application(side.remote)
    for member in news.members:
        _copy_member(other, side, member)
    if news.ended:
        mark_relation_dying(other, side.relation, force=False)


def _open(model: ModelScope, news: News, saas: Saas) -> Side:
    """Make the offering model's half."""
    terms = next(iter(standing_offers(model, serial=saas.offer)), None)
    if terms is None:
        raise withdrawn(saas)
    if not terms.is_open_to(saas.user):
        raise Conflict(f"{saas.user} lost access to the offer")
    offered = End(terms.application.name, terms.admit(news.stand_in.endpoint))
    name = consumer_name(news.model, news.own.relation)
    put_remote_application(model, name, [news.own.endpoint], terms.application, terms.charm.digest)
    model.insert(Consumer(name, news.model, news.own.relation, saas.offer, saas.user))
    relation = add_relation(model, [End(name, news.own.endpoint), offered], mirrored=True)
    return model.one(Side, relation.id, name)


def _copy_member(model: ModelScope, side: Side, member: Member) -> None:
    name = f"{side.application}/{member.unit.partition('/')[2]}"
    old = model.get(Member, side.relation, name)
    if old and (old.data, old.departing) == (member.data, member.departing):
        return
    model.put(
        Member(
            side.relation,
            name,
            side.application,
            version=old.version if old and old.data == member.data else model.revision,
            changed=model.revision,
            data=member.data,
            present=not member.departing,
            departing=member.departing,
        )
    )
    model.wake_application(side.remote)


def acknowledge(model: ModelScope, news: News, refusal: str = "") -> None:
    """A relation that was refused ends here too, and its offer's status says why."""
    number, name = news.own.relation, news.origin.name
    if not model.exists(Relation, id=number, mirrored=True):
        return
    if news.opening and not news.ended:
        status = Status("error", refusal, model.now) if refusal else None
        model.update_where(Saas, {"refusal": status}, name=name)
    if news.ended:
        _let_go(model, news)
    elif refusal:
        mark_relation_dying(model, number, force=False)
    elif not news.suspension:
        model.put(MirrorMark(number, news.revision))


def _let_go(model: ModelScope, news: News) -> None:
    """From here on, only this model's own units hold the relation."""
    number, name = news.own.relation, news.origin.name
    model.update_where(Relation, {"mirrored": False}, id=number)
    model.update_where(Member, {"present": False}, relation=number, application=name)
    if isinstance(news.origin, Consumer):
        mark_application_dying(model, name, None)
    delete_relation_if_done(model, number)


@route(access="agent", writes=False)
def get_relation_model(model: AgentScope, request: GetRelationModel) -> str:
    side = model.get(Side, request.relation, model.own_unit(request.unit).application)
    if side is None:
        raise NotFound("relation not found")
    origin = origin_of(model, side.remote)
    return origin.source if origin else model.record.uuid
