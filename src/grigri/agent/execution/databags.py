"""The relation data cache of one unit, keyed by version. It is bounded; a miss costs a request.

A hook that has read several members usually reads them all. So a miss reads ahead, by as many
members as the hook has read so far. One that reads a single member gets no other.
"""

from collections.abc import Callable, Iterable
from itertools import chain, islice

from grigri.domain.bags import bag_size
from grigri.domain.names import application_of
from grigri.wire.hooks import Bag, ReadBags
from grigri.wire.view import UnitView

_MAX_CACHED_BYTES = 1024 * 1024
_BAG_OVERHEAD = 100
_MAX_READ_AHEAD = 100
_LOOKS_FOR_EACH_READ = 4  # or a hook that reads two members might go through thousands


class _ReadAhead:
    """One hook's pass through the members of one relation."""

    def __init__(self, members: Iterable[str]) -> None:
        self.reads = 0
        self._asked: tuple[str, ...] = ()  # last time; a full reply may have left some out
        self._rest = iter(members)

    def choose(self, is_wanted: Callable[[str], bool]) -> tuple[str, ...]:
        candidates = chain(self._asked, islice(self._rest, _LOOKS_FOR_EACH_READ * self.reads))
        count = min(self.reads - 1, _MAX_READ_AHEAD)
        self._asked = tuple(islice(filter(is_wanted, candidates), count))
        return self._asked


class BagCache:
    def __init__(self) -> None:
        self._bags: dict[tuple[int, str], Bag] = {}
        self._bytes = 0  # of what was kept at the last pruning, and of all that was read since
        self._read_ahead: dict[int, _ReadAhead] = {}  # of this hook, by relation

    def read(
        self, unit: UnitView, relation: int, owner: str, call: Callable[[ReadBags], dict[str, Bag]]
    ) -> dict[str, str] | None:
        """A bag no older than the view says; None if the controller knows no such owner."""

        def is_stale(name: str) -> bool:
            bag, version = self._bags.get((relation, name)), _version(unit, relation, name)
            return bag is None or version is None or bag.version < version

        members = unit.relations[relation].members if relation in unit.relations else {}
        ahead = self._read_ahead.setdefault(relation, _ReadAhead(members))
        ahead.reads += owner in members
        # A follower may take the lead during a hook, and must then see all that the last one wrote.
        may_be_cached = unit.leader or owner != application_of(unit.name)
        if may_be_cached and not is_stale(owner):
            return self._bags[relation, owner].data
        others = ahead.choose(lambda n: n != owner and is_stale(n)) if owner in members else ()
        bags = call(ReadBags(unit.name, relation, (owner,), others))
        self.keep(relation, bags)
        return bags[owner].data if owner in bags else None

    def keep(self, relation: int, bags: dict[str, Bag]) -> None:
        self._bags.update({(relation, name): bag for name, bag in bags.items()})
        self._bytes += sum(map(_size, bags.values()))

    def prune(self, unit: UnitView) -> None:
        """After a hook: once it is full, drop what is gone or oldest."""
        self._read_ahead.clear()
        if self._bytes <= _MAX_CACHED_BYTES:
            return
        # Some room is left, so that the next hook need not go through them all again.
        limit, self._bytes, kept = _MAX_CACHED_BYTES * 3 // 4, 0, {}
        for key, bag in reversed(self._bags.items()):
            if _version(unit, *key) is not None and self._bytes + (size := _size(bag)) <= limit:
                kept[key] = bag
                self._bytes += size
        self._bags = dict(reversed(kept.items()))


def _size(bag: Bag) -> int:
    return bag_size(bag.data) + _BAG_OVERHEAD


def _version(unit: UnitView, number: int, owner: str) -> int | None:
    if (relation := unit.relations.get(number)) is None:
        return None
    return {
        relation.remote_application: relation.remote_application_version,
        unit.name: relation.own_version,
        application_of(unit.name): relation.own_application_version,
    }.get(owner, relation.members.get(owner))
