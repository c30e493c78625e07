"""Bags of text values: relation data, leader settings and a unit's state."""

from collections.abc import Mapping

from grigri.domain.errors import Invalid

MAX_BAG_BYTES = 16 * 1024 * 1024


def changed_bag(bag: Mapping[str, str], changes: Mapping[str, str | None]) -> dict[str, str]:
    """The bag after the changes, where None removes a key."""
    result = {key: value for key, value in {**bag, **changes}.items() if value is not None}
    if (
        sum(len(key.encode()) + len(value.encode()) for key, value in result.items())
        > MAX_BAG_BYTES
    ):
        raise Invalid(f"the data is past the limit of {MAX_BAG_BYTES >> 20} MiB")
    return result
