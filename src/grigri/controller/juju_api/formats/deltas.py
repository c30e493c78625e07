"""What a watcher must be told to get from one snapshot of a model to the next. It does no I/O.

An entity is told of after those that it refers to, and removed before them. Clients wait for a
delta of whatever they make, so one that came and went between two snapshots is removed too.
"""

from grigri.domain.tasks import UNFINISHED
from grigri.domain.times import timestamp
from grigri.wire.entities import Entities, Snapshot
from grigri.wire.requests import Document

Delta = tuple[str, str, Document]  # a kind, "change" or "remove", and the entity

_NOT_BEGUN = {"status": "pending", "message": ""} | dict.fromkeys(
    ("started", "completed"), timestamp(None)
)


def batches(model: str, old: Snapshot | None, new: Snapshot) -> list[list[Delta]]:
    """None is empty. A new action is first pending, and a new relation alive, whatever followed."""
    known = old.entities if old else {kind: {} for kind in new.entities}
    first, second = _removals(known, new), []
    for kind, entities in new.entities.items():
        before = known[kind]
        for name, entity in entities.items():
            if before.get(name) == entity:
                continue
            if old and kind == "action" and name not in before and entity["status"] != "pending":
                first.append((kind, "change", entity | _NOT_BEGUN))
                second.append((kind, "change", entity))
            else:
                first.append((kind, "change", entity))
    for relation in _fleeting_relations(known, new):
        first.remove(removal := ("relation", "remove", relation | {"life": "dead"}))
        first.append(("relation", "change", relation | {"life": "alive"}))
        second.append(removal)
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
            removals += [
                (kind, "remove", entity | {"life": "dead"})
                for name, entity in (new.departed.get(kind, {}) | known[kind]).items()
                if name not in new.entities[kind]
            ]
    return removals


def _fleeting_relations(known: Entities, new: Snapshot) -> list[Document]:
    """Those that came and went between applications that are still there."""
    applications = new.entities["application"].keys() | new.entities["remoteApplication"].keys()
    return [
        relation
        for name, relation in new.departed.get("relation", {}).items()
        if name not in known["relation"]
        and all(end["application-name"] in applications for end in relation["endpoints"])
    ]


def _in_model(model: str, deltas: list[Delta]) -> list[Delta]:
    return [(kind, verb, {"model-uuid": model} | entity) for kind, verb, entity in deltas]
