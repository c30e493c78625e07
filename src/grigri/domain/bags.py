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
    if (size := _size(result)) > limit and size > _size(bag):
        shown = f"{limit} bytes" if limit % 2**20 else f"{limit >> 20} MiB"
        raise Invalid(f"the data is past the limit of {shown}", cure="store less of it")
    return result


def _size(bag: Mapping[str, str]) -> int:
    return sum(len(text.encode(errors="replace")) for pair in bag.items() for text in pair)
