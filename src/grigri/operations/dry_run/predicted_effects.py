"""Predicted effects: what agents and jobs would do after a request, if nothing failed.

It decides nothing: each step is the function that they would reach. It starts only from what the
request wrote, so a removal that was under way already is not put down to the request.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

from grigri.operations.applications.units import add_subordinate
from grigri.operations.removal import removal
from grigri.operations.scope import ModelScope
from grigri.operations.storage import instances
from grigri.store.journal import Journal
from grigri.store.records.applications import Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.records.storage import Storage

R = TypeVar("R")


def apply_predicted_effects(model: ModelScope, asked: Journal, following: Journal) -> None:
    def written(kind: type[R], **state: Any) -> list[R]:
        uuid = model.record.uuid
        keys = asked.originals_of(kind, uuid) | following.originals_of(kind, uuid)
        found = model.get_all(kind, keys).values()
        return [record for record in found if state.items() <= vars(record).items()]

    for unit in written(Unit, life="dying"):
        if remaining := model.get(Unit, unit.name):
            removal.delete_unit(model, remaining)
    for relation in written(Relation, life="dying"):
        _end_relation(model, relation)
    for machine in sorted(written(Machine, life="dying"), key=lambda each: not each.parent):
        if not (model.exists(Unit, machine=machine.id) or model.exists(Machine, parent=machine.id)):
            removal.delete_machine(model, machine)
    for storage in written(Storage, wanted=False):
        if storage.fate != "keep":
            instances.vacate(model, storage)
    for relation in written(Relation, life="alive"):
        for side in model.find(Side, relation=relation.id):
            _bring_subordinates(model, side)
    sides_of = cache(lambda application: model.find(Side, application=application))
    for unit in written(Unit, life="alive", principal=None, started=False):
        for side in sides_of(unit.application):
            _bring_subordinates(model, side, name=unit.name)


def told_to_other_models(model: ModelScope, asked: Journal) -> Iterator[Relation]:
    """The relations between models that the request makes or ends."""
    for key, old in asked.originals_of(Relation, model.record.uuid).items():
        new = model.get(Relation, *key)
        if (relation := old or new) and relation.mirrored and old != new:
            yield relation


def _end_relation(model: ModelScope, relation: Relation) -> None:
    model.update(relation, mirrored=False)
    for member in model.find(Member, relation=relation.id, present=True):
        removal.leave(model, member)
    removal.delete_relation_if_done(model, relation.id)


def _bring_subordinates(model: ModelScope, side: Side, **only: Any) -> None:
    may_bring = side.endpoint.scope == "container" and not side.principals
    if may_bring and model.exists(Relation, id=side.relation, life="alive"):
        for unit in model.find(Unit, application=side.application, life="alive", **only):
            add_subordinate(model, unit, side)
