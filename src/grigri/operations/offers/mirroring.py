"""Mirroring: three steps that copy one half of a cross-model relation to the other.

`gather` reads what has changed, `deliver` writes it into the other model, and `acknowledge` records
that. Each has its own transaction and may be repeated. A half is written only by the other half's
job, so updates arrive in order. A half stays until its job has told the other of its end, so
neither is ever orphaned.
"""

from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from grigri.domain.errors import Conflict, NotFound
from grigri.domain.relations import End
from grigri.domain.status import Status
from grigri.operations.offers.lookup import active_offers, offer_removed
from grigri.operations.offers.remote_applications import (
    consumer_name,
    far_sides,
    origin_of,
    put_remote_application,
)
from grigri.operations.offers.suspending import set_suspension
from grigri.operations.relations.changes import note_change
from grigri.operations.relations.relations import add_relation
from grigri.operations.removal.removal import (
    delete_relation_if_done,
    mark_application_dying,
    mark_relation_dying,
)
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.operations.secrets.revisions import wake_remote_readers
from grigri.store.filters import Condition
from grigri.store.records.offers import Consumer, MirrorMark, Saas
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.secrets import SecretGrant
from grigri.store.tables import columns, table_info
from grigri.wire.offers import GetRelationModel


@dataclass(frozen=True)
class RelationUpdate:
    """What has happened in one half of a relation since the other last heard."""

    model: str  # the UUID of the model that tells
    revision: int
    origin: Saas | Consumer
    own: Side
    remote_side: Side
    members: list[Member]  # only those that changed
    opening: bool  # the offering model may not have its half yet
    ended: bool
    suspension: Status | None = None  # from the offering half, which then passes on no data


def gather(model: ModelScope, application: str) -> list[RelationUpdate]:
    """What has changed in each relation of a remote application."""
    origin = origin_of(model, application)
    if origin is None:
        return []
    sides = model.find(Side, _has_news(model, origin), application=application)
    return [_update_for(model, origin, side) for side in sides]


def _has_news(model: ModelScope, origin: Saas | Consumer) -> Condition:
    """Of a remote side: whether its relation is mirrored, and has something to tell."""
    side, relation, member = columns(Side), columns(Relation), columns(Member)
    mark, own = columns(MirrorMark), table_info(Side).table.alias("own").c
    is_marked = (mark.model == side.model) & (mark.relation == side.relation)
    has_new_data = sa.exists().where(
        is_marked,
        own.model == side.model,
        own.relation == side.relation,
        own.application == side.remote,
        own.version > mark.revision,
    )
    has_new_member = sa.exists().where(
        is_marked,
        member.model == side.model,
        member.relation == side.relation,
        member.application == side.remote,
        member.principal == "",
        member.changed > mark.revision,
    )
    is_halted = relation.life == "dying"
    if isinstance(origin, Consumer):
        is_halted |= relation.suspension.is_not(None)
    is_mirrored = partial(
        model.exists_for, Relation, relation.id == side.relation, relation.mirrored
    )
    has_changed = ~sa.exists().where(is_marked) | has_new_data | has_new_member
    return is_mirrored(is_halted) | (is_mirrored() & has_changed)


def _update_for(model: ModelScope, origin: Saas | Consumer, remote_side: Side) -> RelationUpdate:
    relation = model.one(Relation, remote_side.relation)
    mark = model.get(MirrorMark, relation.id)
    since = mark.revision if mark else 0
    own = model.one(Side, relation.id, remote_side.remote)
    opening, ended = mark is None and isinstance(origin, Saas), relation.life == "dying"
    update = partial(RelationUpdate, model.record.uuid, model.revision, origin, own, remote_side)
    if relation.suspension and isinstance(origin, Consumer):
        return update([], opening, ended, relation.suspension)
    members = model.find(
        Member,
        columns(Member).changed > since,
        relation=relation.id,
        application=own.application,
        principal="",
    )
    return update(members, opening, ended)


def deliver(other: ModelScope, update: RelationUpdate) -> None:
    """Raises `Conflict` if the other model has no half of the relation, and will make none."""
    number = update.own.relation
    side = far_sides(other, update.model, {number: update.origin}).get(number)
    if side is None:
        if update.ended:
            return
        if not (update.opening and isinstance(update.origin, Saas)):
            raise Conflict("the other model has removed the relation")
        side = _create_offering_half(other, update, update.origin)
    relation = other.one(Relation, side.relation)
    if relation.life != "alive":
        return
    if isinstance(update.origin, Consumer) and relation.suspension != update.suspension:
        set_suspension(other, relation, update.suspension)
    if side.data != update.own.data and not update.suspension:
        other.update(side, data=update.own.data, version=other.revision)
        note_change(other, side.relation)
        other.wake_application(side.remote)
    for member in update.members:
        _copy_member(other, side, member)
    if update.ended:
        mark_relation_dying(other, side.relation, force=False)


def _create_offering_half(model: ModelScope, update: RelationUpdate, saas: Saas) -> Side:
    """Make the offering model's half."""
    active = next(iter(active_offers(model, serial=saas.offer)), None)
    if active is None:
        raise offer_removed(saas)
    if not active.is_open_to(saas.user):
        raise Conflict(f"{saas.user} lost access to the offer")
    offered = End(active.application.name, active.admit(update.remote_side.endpoint))
    name = consumer_name(update.model, update.own.relation)
    put_remote_application(
        model, name, [update.own.endpoint], active.application, active.charm.digest
    )
    model.insert(Consumer(name, update.model, update.own.relation, saas.offer, saas.user))
    relation = add_relation(model, [End(name, update.own.endpoint), offered], mirrored=True)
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
    note_change(model, side.relation)
    model.wake_application(side.remote)


def acknowledge(model: ModelScope, update: RelationUpdate, refusal: str = "") -> None:
    """A relation that was refused ends here too, and its offer's status says why."""
    number, name = update.own.relation, update.origin.name
    if not model.exists(Relation, id=number, mirrored=True):
        return
    if update.opening and not update.ended:
        status = Status("error", refusal, model.now) if refusal else None
        model.update_where(Saas, {"refusal": status}, name=name)
        # Until now, the other model had no relation to keep these grants under.
        wake_remote_readers(model, model.find(SecretGrant, relation=number))
    if update.ended:
        _end_mirroring(model, update)
    elif refusal:
        mark_relation_dying(model, number, force=False)
    elif not update.suspension:
        model.put(MirrorMark(number, update.revision))


def _end_mirroring(model: ModelScope, update: RelationUpdate) -> None:
    """From here on, only this model's own units hold the relation."""
    number, name = update.own.relation, update.origin.name
    model.update_where(Relation, {"mirrored": False}, id=number)
    model.update_where(Member, {"present": False}, relation=number, application=name)
    if isinstance(update.origin, Consumer):
        mark_application_dying(model, name, None)
    delete_relation_if_done(model, number)


@route(access="agent", writes=False)
def get_relation_model(model: AgentScope, request: GetRelationModel) -> str:
    side = model.get(Side, request.relation, model.own_unit(request.unit).application)
    if side is None:
        raise NotFound("relation not found")
    origin = origin_of(model, side.remote)
    return origin.source if origin else model.record.uuid
