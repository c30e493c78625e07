"""What a watcher must be told to get from one snapshot of a model to the next. It does no I/O.

An entity is told of after those that it refers to, and removed before them. Clients wait for a
delta of whatever they make, so one that came and went between two snapshots is removed too.
"""

from grigri.domain.tasks import UNFINISHED
from grigri.operations.entities.documents import timestamp
from grigri.wire.entities import Entities, Snapshot
from grigri.wire.requests import Document

Delta = tuple[str, str, Document]  # a kind, "change" or "remove", and the entity

_NOT_BEGUN = {"status": "pending", "message": ""} | dict.fromkeys(
    ("started", "completed"), timestamp(None)
)


def batches(model: str, old: Snapshot | None, new: Snapshot) -> list[list[Delta]]:
    """None is empty. An action that is new is first pending, however far it has got since."""
    known = old.entities if old else {}
    first, second = _removals(known, new), []
    for kind, entities in new.entities.items():
        before = known.get(kind, {})
        for name, entity in entities.items():
            if before.get(name) == entity:
                continue
            if old and kind == "action" and name not in before and entity["status"] != "pending":
                first.append((kind, "change", entity | _NOT_BEGUN))
                second.append((kind, "change", entity))
            else:
                first.append((kind, "change", entity))
    return [_in_model(model, batch) for batch in (first, second) if batch]


def last_deltas(model: str, old: Snapshot) -> list[Delta]:
    """For a model that has gone: the end of each action under way, then of everything else."""
    ended: list[Delta] = [
        ("action", "change", each | {"status": "failed", "message": "the model has gone"})
        for each in old.entities["action"].values()
        if each["status"] in UNFINISHED
    ]
    nothing = Snapshot(old.revision, {kind: {} for kind in old.entities}, old.bookmark, {})
    return _in_model(model, ended + _removals(old.entities, nothing))


def _removals(known: Entities, new: Snapshot) -> list[Delta]:
    removals: list[Delta] = []
    for kind in reversed(known):
        if kind != "action":  # One that has ended is left out of later snapshots, and stays.
            key = "id" if kind == "machine" else "name"
            fleeting = {name: {key: name} for name in new.departed.get(kind, ())}
            removals += [
                (kind, "remove", _bare(kind, name) | entity | {"life": "dead"})
                for name, entity in (fleeting | known[kind]).items()
                if name not in new.entities[kind]
            ]
    return removals


def _bare(kind: str, name: str) -> Document:
    """What clients look at to tell whether a delta concerns them."""
    return {"application": name.partition("/")[0]} if kind == "unit" else {}


def _in_model(model: str, deltas: list[Delta]) -> list[Delta]:
    return [(kind, verb, {"model-uuid": model} | entity) for kind, verb, entity in deltas]
