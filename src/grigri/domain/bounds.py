"""Limits on the numbers and the nesting in any request, checked once where it comes in.

Within them, no value overflows a column, a date or a stack, so an operation checks only what its
own meaning calls for.
"""

from grigri.domain.errors import Invalid

MAX_NESTING = 100  # room for the deepest YAML document, inside a request
MAX_COUNT = 2**53  # far enough from a 64-bit column's end to be added to
# The first and the last second that a date can show. No duration needs to be longer.
_SECONDS = (-62_135_596_800, 253_402_300_799)
_NUMBER, _SCALAR, _DATA = (int, float), (str, int, float), (dict, list)


def check_bounds(value: object, field: str = "", depth: int = 0) -> None:
    """A mapping's values are the user's own data, such as config, and may be any number."""
    if depth > MAX_NESTING:
        raise Invalid(f"{field} is nested deeper than the limit of {MAX_NESTING} levels")
    if isinstance(value, _NUMBER):
        low, high = _SECONDS if isinstance(value, float) else (-MAX_COUNT, MAX_COUNT)
        if not low <= value <= high:
            raise Invalid(f"{field} is out of range", cure=f"keep it between {low} and {high}")
    elif isinstance(value, tuple):
        for item in value:
            check_bounds(item, field, depth + 1)
    elif isinstance(value, _DATA):
        if isinstance(value, dict):
            check_bounds(tuple(value), field, depth)
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, _SCALAR):
                check_bounds(item, field, depth + 1)
    elif hasattr(value, "__dataclass_fields__"):
        for name, item in vars(value).items():
            if type(item) is not str:  # most of a batch of log records
                check_bounds(item, name, depth + 1)
