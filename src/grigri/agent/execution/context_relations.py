"""The relations that a hook sees. Each is worked out when it is asked for."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.local_state import LocalState, RelationState
from grigri.domain.frozen import frozen
from grigri.domain.persistent import PersistentMap, persistent, search, without
from grigri.wire.view import RelationView, UnitView


@frozen
class ContextRelation:
    id: int
    endpoint: str
    remote_application: str
    peer: bool
    units: PersistentMap[str, int]
    broken: bool  # it can still be named, but `relation-ids` leaves it out

    @property
    def label(self) -> str:
        return f"{self.endpoint}:{self.id}"

    @property
    def members(self) -> list[str]:
        return list(self.units)


class ContextRelations(Mapping[int, ContextRelation]):
    def __init__(self, unit: UnitView, local: LocalState, hook: Hook | None) -> None:
        self._unit, self._local, self._hook = unit, local, hook
        self._own = [hook.relation] if hook and hook.relation is not None else []

    def __getitem__(self, number: int) -> ContextRelation:
        if (known := self._known(number)) is None:
            raise KeyError(number)
        members, now = persistent(known.members), self._unit.relations.get(number)
        # A peer relation that a refresh has ended must never be listed beside its successor.
        ended = now is None or now.life == "dying"
        broken = now is None if known.peer else ended and not members
        if (hook := self._hook) and hook.relation == number:
            if hook.kind == "relation-joined":
                members |= {hook.remote_unit: 0}
            elif hook.kind == "relation-departed":
                members = without(members, hook.remote_unit)
            elif hook.kind in ("relation-created", "relation-broken"):
                members = PersistentMap()  # It has some only if the hook was fired.
            # Juju lists a relation in its own last hooks, whatever its manual says.
            broken = known.peer and now is None
        return ContextRelation(
            number, known.endpoint, known.remote_application, known.peer, members, broken
        )

    def __iter__(self) -> Iterator[int]:
        numbers = {*self._local.relations, *self._unit.relations, *self._own}
        return filter(self._known, sorted(numbers))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def on(self, endpoint: str) -> list[ContextRelation]:
        known = dict(search(self._local.relations, _is_on(endpoint)))
        viewed = dict(search(self._unit.relations, _is_on(endpoint)))
        relations = map(self.get, sorted({*known, *viewed, *self._own}))
        return [each for each in relations if each and each.endpoint == endpoint]

    def _known(self, number: int) -> RelationState | None:
        if known := self._local.relations.get(number):
            return known
        now = self._unit.relations.get(number)
        if now and now.entered and now.life == self._unit.life == "alive":
            ends = now.endpoint.name, now.remote_application
            if ends not in self._taken:
                return RelationState(*ends, now.endpoint.role == "peer")
        if self._hook and self._hook.relation == number:
            return RelationState(self._hook.endpoint, self._hook.remote_application)
        return None

    @cached_property
    def _taken(self) -> set[tuple[str, str]]:
        """A charm must not see two relations with the same ends, so the later waits its turn."""
        vanished = self._local.vanished_relations(self._unit)
        return {(known.endpoint, known.remote_application) for _, known in vanished}


@cache
def _is_on(endpoint: str) -> Callable[[RelationState | RelationView, object], bool]:
    def test(relation: RelationState | RelationView, _: object) -> bool:
        if isinstance(relation, RelationView):
            return relation.endpoint.name == endpoint
        return relation.endpoint == endpoint

    return test
