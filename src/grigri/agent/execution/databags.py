"""The relation data cache of one unit, keyed by version. It is bounded; a miss costs a request."""

from collections.abc import Callable

from grigri.domain.names import application_of
from grigri.wire.hooks import Bag, ReadBags
from grigri.wire.view import UnitView

_MAX_CACHED_BYTES = 1024 * 1024
_MAX_OWNERS_AT_ONCE = 100


class BagCache:
    def __init__(self) -> None:
        self._bags: dict[tuple[int, str], Bag] = {}

    def read(
        self, unit: UnitView, relation: int, owner: str, call: Callable[[ReadBags], dict[str, Bag]]
    ) -> dict[str, str] | None:
        """A bag no older than the view says; None if the controller knows no such owner."""
        versions = _versions(unit, relation)
        if owner in versions and self._is_fresh(relation, owner, versions[owner]):
            return self._bags[relation, owner].data
        # A charm that reads one member usually reads them all.
        members = unit.relations[relation].members if relation in unit.relations else {}
        stale = [n for n, v in members.items() if n != owner and not self._is_fresh(relation, n, v)]
        others = stale[:_MAX_OWNERS_AT_ONCE] if owner in members else []
        bags = call(ReadBags(unit.name, relation, (owner, *others)))
        self._bags.update({(relation, name): bag for name, bag in bags.items()})
        return bags[owner].data if owner in bags else None

    def prune(self, unit: UnitView) -> None:
        """After a hook: drop the unit's own bags, those that are gone, and what does not fit."""
        own, room, kept = (unit.name, application_of(unit.name)), _MAX_CACHED_BYTES, {}
        versions = {number: _versions(unit, number) for number in unit.relations}
        for (relation, owner), bag in self._bags.items():
            size = sum(len(key) + len(value) for key, value in bag.data.items())
            if owner not in own and owner in versions.get(relation, ()) and size <= room:
                kept[relation, owner] = bag
                room -= size
        self._bags = kept

    def _is_fresh(self, relation: int, owner: str, version: int) -> bool:
        bag = self._bags.get((relation, owner))
        return bag is not None and bag.version >= version


def _versions(unit: UnitView, number: int) -> dict[str, int]:
    if (relation := unit.relations.get(number)) is None:
        return {}
    return {
        **relation.members,
        relation.remote_application: relation.remote_application_version,
        unit.name: relation.own_version,
        application_of(unit.name): relation.own_application_version,
    }
