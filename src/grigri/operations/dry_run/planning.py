"""Runs an operation and tells what it wrote. Its caller must roll the transaction back."""

from collections.abc import Callable, Iterator

from grigri.domain.names import natural_order
from grigri.operations.dry_run.formatters import FORMATTERS, format_change, relation_name
from grigri.operations.dry_run.predicted_effects import (
    apply_predicted_effects,
    told_to_other_models,
)
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.journal import Journal, RecordKey
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application, Resource, Unit
from grigri.store.records.controller import User
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model, Space
from grigri.store.records.offers import Offer
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import Secret, SecretGrant, SecretRevision
from grigri.store.records.storage import Storage, StorageDirective, StoragePool
from grigri.store.records.tasks import Task
from grigri.store.transaction import Transaction
from grigri.wire.models import ModelAdded
from grigri.wire.plans import Plan
from grigri.wire.requests import Outcome

# A plan names a thing before what rests on it. Any other kind of record comes after these.
_ORDER = (
    *(Model, User, Space, StoragePool, Application, Resource, StorageDirective, Machine, Unit),
    *(Storage, Relation, Offer, Secret, SecretRevision, SecretGrant, Annotations, Task),
)


def dry_run(scope: ControllerScope | ModelScope, operation: Callable[[], object]) -> Plan:
    controller = ControllerScope(scope.session, scope.context)
    asked = scope.session.journal = Journal(FORMATTERS)
    reply = operation()
    uuids = {place.model for place in asked.originals} - {""}
    models = sorted(map(controller.model, uuids), key=lambda m: (m.record.owner, m.record.name))

    def placed(model: ModelScope, line: str) -> str:
        if isinstance(scope, ModelScope) or len(models) == 1:
            return line
        return f"{line} in {model.record.owner}/{model.record.name}"

    changes = list(_lines(controller, "", asked))
    consequences: list[str] = []
    for model in models:
        changes += (placed(model, line) for line in _lines(model, model.record.uuid, asked))
        consequences += (placed(model, line) for line in _consequences(model, asked))
    said = dict.fromkeys(changes)
    news = dict.fromkeys(line for line in consequences if line not in said)
    return Plan(tuple(said), tuple(news), _warnings(reply))


def _consequences(model: ModelScope, asked: Journal) -> Iterator[str]:
    following = model.session.journal = Journal(FORMATTERS)
    apply_predicted_effects(model, asked, following)
    yield from _lines(model, model.record.uuid, following)
    for relation in told_to_other_models(model, asked):
        yield f"tell the other model about relation {relation_name(relation)}"


def _lines(store: Transaction, uuid: str, journal: Journal) -> Iterator[str]:
    before: dict[tuple[type, str], object] = {}
    after: dict[tuple[type, str], object] = {}
    for place, old in journal.originals.items():
        if place.model == uuid:
            new = store.get(place.kind, *place.key)
            before |= {_identity(place, old): old} if old else {}
            after |= {_identity(place, new): new} if new else {}
    for kind, name in sorted({*before, *after}, key=_order):
        if (old := before.get((kind, name))) != (new := after.get((kind, name))):
            yield from format_change(store, kind, old, new)


def _identity(place: RecordKey, record: object) -> tuple[type, str]:
    if isinstance(record, Space):  # Its key is its name, which can change.
        return Space, str(record.id)
    if isinstance(record, Model):  # Its key is a UUID, which makes no order for a reader.
        return Model, f"{record.owner}/{record.name}"
    return place.kind, "/".join(map(str, place.key))


def _order(identity: tuple[type, str]) -> tuple[int, str, object]:
    kind, name = identity
    return _ORDER.index(kind) if kind in _ORDER else len(_ORDER), kind.__name__, natural_order(name)


def _warnings(reply: object) -> tuple[str, ...]:
    return reply.warnings if isinstance(reply, Outcome | ModelAdded) else ()
