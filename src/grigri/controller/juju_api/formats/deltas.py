"""What a watcher must be told to get from one look at a model to the next. It does no I/O.

An entity is told of after those that it refers to, and removed before them. Clients wait for a
delta of whatever they make, so one that came and went between two looks is removed too.
"""

from dataclasses import dataclass, replace

from grigri.controller.juju_api.formats.entities import (
    Entities,
    action_entity,
    departed_entities,
    departed_relation,
    entities,
)
from grigri.domain.documents import Json
from grigri.domain.tasks import UNFINISHED
from grigri.wire.changes import ModelChanges, TaskSummary

Delta = tuple[str, str, Json]  # a kind, "change" or "remove", and the entity


@dataclass(frozen=True)
class Batch:
    """The reply to one `Next`."""

    deltas: list[Delta]
    adds_relation: bool

    @property
    def removes_relation(self) -> bool:
        return any((kind, verb) == ("relation", "remove") for kind, verb, _ in self.deltas)


class WatchedState:
    """A model at one moment. A client hears of a change only if it shows in an entity."""

    def __init__(self, changes: ModelChanges) -> None:
        self.changes = changes
        self._entities = entities(changes)
        self._tasks = {task.id: task for task in changes.tasks}
        self._relations = {each.id for each in changes.snapshot.relations}

    def batches_since(self, old: "WatchedState | None") -> list[Batch]:
        """A new action is first pending, and a new relation alive, whatever followed.

        As in Juju, a unit or a machine is dead before it is removed, which `wait-for` may await.
        """
        known = old._entities if old else {kind: {} for kind in self._entities}
        brief = self._brief_relations(old._relations if old else set())
        departed = self.changes.departed
        others = {number: key for number, key in departed.relations.items() if number not in brief}
        gone = departed_entities(replace(departed, relations=others))
        first: list[Delta] = _removals(
            {k: gone.get(k, {}) | known[k] for k in known}, self._entities
        )
        second: list[Delta] = []
        deaths = _removals({kind: known[kind] for kind in ("machine", "unit")}, self._entities)
        for kind, present in self._entities.items():
            before = known[kind]
            first += [(kind, "change", e) for name, e in present.items() if before.get(name) != e]
        for task in self._tasks.values():
            if old and task.id not in old._tasks and task.status != "pending":
                pending = replace(task, status="pending", message="", started=None, completed=None)
                first.append(_action(pending))
                second.append(_action(task))
            elif not old or old._tasks.get(task.id) != task:
                first.append(_action(task))
        for relation in (departed_relation(*each) for each in brief.items()):
            first.append(("relation", "change", relation | {"life": "alive"}))
            second.append(("relation", "remove", relation | {"life": "dead"}))
        adds_relation = bool(brief or self._relations - (old._relations if old else set()))
        batches = (
            Batch(self._in_model([(kind, "change", dead) for kind, _, dead in deaths]), False),
            Batch(self._in_model(first), adds_relation),
            Batch(self._in_model(second), False),
        )
        return [batch for batch in batches if batch.deltas]

    def last_deltas(self) -> list[Delta]:
        """For a model that has gone: the end of each action under way, then of everything else."""
        ended = [
            _action(replace(task, status="failed", message="the model has gone"))
            for task in self._tasks.values()
            if task.status in UNFINISHED
        ]
        return self._in_model(ended + _removals(self._entities, {}))

    def _brief_relations(self, known: set[int]) -> dict[int, str]:
        """Those that came and went between applications that are still there."""
        snapshot = self.changes.snapshot
        applications = snapshot.applications.keys() | snapshot.remote_applications.keys()
        return {
            number: key
            for number, key in self.changes.departed.relations.items()
            if number not in known
            and all(end.partition(":")[0] in applications for end in key.split())
        }

    def _in_model(self, deltas: list[Delta]) -> list[Delta]:
        model = {"model-uuid": self.changes.snapshot.model.uuid}
        return [(kind, verb, model | entity) for kind, verb, entity in deltas]


def _action(task: TaskSummary) -> Delta:
    return "action", "change", action_entity(task)


def _removals(known: Entities, present: Entities) -> list[Delta]:
    return [
        (kind, "remove", entity | {"life": "dead"})
        for kind in reversed(known)
        for name, entity in known[kind].items()
        if name not in present.get(kind, ())
    ]
