"""The lines that describe what a journal has noted, in the order in which a reader needs them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from grigri.domain.names import natural_order
from grigri.operations.dry_run.formatters import format_change
from grigri.store.journal import Journal, Key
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

# A plan names a thing before what rests on it. Any other kind of record comes after these.
_ORDER = (
    *(Model, User, Space, StoragePool, Application, Resource, StorageDirective, Machine, Unit),
    *(Storage, Relation, Offer, Secret, SecretRevision, SecretGrant, Annotations, Task),
)


class Line(NamedTuple):
    text: str
    old: Any = None  # the record that it describes, before and after
    new: Any = None


def lines_of(store: Transaction, uuid: str, journal: Journal) -> Iterator[Line]:
    """For the records of one model or, with no UUID, the controller-wide ones."""
    originals: dict[type, dict[Key, object]] = defaultdict(dict)
    for place, old in journal.originals.items():
        if place.model == uuid:
            originals[place.kind][place.key] = old
    for kind in sorted(originals, key=_order):
        before, after = _by_name(originals[kind]), _by_name(store.get_all(kind, originals[kind]))
        for name in sorted({*before, *after}, key=natural_order):
            if (old := before.get(name)) != (new := after.get(name)):
                yield from (Line(text, old, new) for text in format_change(store, kind, old, new))


def _by_name(records: dict[Key, object]) -> dict[str, object]:
    return {_name(key, record): record for key, record in records.items() if record}


def _name(key: Key, record: object) -> str:
    if isinstance(record, Space):  # Its key is its name, which can change.
        return str(record.id)
    if isinstance(record, Model):  # Its key is a UUID, which makes no order for a reader.
        return f"{record.owner}/{record.name}"
    return "/".join(map(str, key))


def _order(kind: type) -> tuple[int, str]:
    return _ORDER.index(kind) if kind in _ORDER else len(_ORDER), kind.__name__
