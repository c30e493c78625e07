"""Databags: text values by key, for relation data, leader settings and a unit's state."""

from collections.abc import Mapping

from grigri.domain.errors import Invalid

MAX_BAG_BYTES = 16 * 1024 * 1024


def with_changes(bag: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """The bag after the changes, where None removes a key."""
    return {key: value for key, value in {**bag, **changes}.items() if value is not None}


def changed_bag(
    bag: Mapping[str, str], changes: Mapping[str, str | None], limit: int = MAX_BAG_BYTES
) -> dict[str, str]:
    """As `with_changes`, for a bag that is to be stored.

    It may not grow past the limit. One that a lowered limit has left too large may still shrink.
    """
    result = with_changes(bag, changes)
    if (size := bag_size(result)) > limit and size > bag_size(bag):
        raise _too_large(limit)
    return result


class BagDraft:
    """A stored bag under changes that come a few at a time, within the limit of `changed_bag`."""

    def __init__(self, stored: Mapping[str, str], limit: int) -> None:
        self._stored, self._limit = stored, limit
        self._size = self._stored_size = bag_size(stored)

    def add(self, earlier: dict[str, str | None], changes: Mapping[str, str | None]) -> None:
        """Add to the earlier changes, at a cost that does not depend on them or on the bag."""
        replaced = {key: earlier.get(key, self._stored.get(key)) for key in changes}
        size = self._size + bag_size(changes) - bag_size(replaced)
        if size > max(self._limit, self._stored_size):
            raise _too_large(self._limit)
        self._size = size
        earlier.update(changes)


def bag_size(bag: Mapping[str, str | None]) -> int:
    text = "".join([key + value for key, value in bag.items() if value is not None])
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def _too_large(limit: int) -> Invalid:
    shown = f"{limit} bytes" if limit % 2**20 else f"{limit >> 20} MiB"
    return Invalid(f"the data is past the limit of {shown}", cure="store less of it")
