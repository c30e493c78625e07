"""Bags of text values: relation data, leader settings and a unit's state."""

from collections.abc import Mapping

from grigri.domain.errors import Invalid

MAX_BAG_BYTES = 16 * 1024 * 1024


def with_changes(bag: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """The bag after the changes, where None removes a key."""
    return {key: value for key, value in {**bag, **changes}.items() if value is not None}


def changed_bag(bag: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """As `with_changes`, for a bag that is to be stored: it must be within the limit."""
    result = with_changes(bag, changes)
    size = sum(len(key.encode()) + len(value.encode()) for key, value in result.items())
    if size > MAX_BAG_BYTES:
        raise Invalid(f"the data is past the limit of {MAX_BAG_BYTES >> 20} MiB")
    return result
