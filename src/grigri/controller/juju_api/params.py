"""A call's parameters, read as Go reads them: keys in any case, and null as the zero value.

A key that a method does not declare is reported as not supported, unless its value is zero.
"""

from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from grigri.domain.errors import Invalid, Unsupported, quoted

T = TypeVar("T")


class Params(msgspec.Struct, rename="kebab"):
    """Give a default to each field that a client may leave out or send as null."""


class Entity(Params):
    tag: str


class Entities(Params):
    entities: tuple[Entity, ...] = ()


class OfWatcher(Params):
    id: str = ""


class Forcing(Params):
    force: bool = False
    max_wait: float | None = None  # grigri waits for its own time, or at 0 not at all

    @property
    def no_wait(self) -> bool:
        return self.force and self.max_wait == 0


def read_params(given: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(_normalized(given, _shape(cast(type, kind))), kind)
    except msgspec.ValidationError as error:
        raise Invalid(f"malformed parameters: {error}") from None


@cache
def _shape(kind: type) -> inspect.Type:
    return inspect.type_info(kind)


def _normalized(given: Any, shape: inspect.Type) -> Any:
    match shape, given:
        case inspect.StructType(), dict():
            return _normalized_fields(given, shape)
        case inspect.CollectionType(), list():
            return [_normalized(item, shape.item_type) for item in given]
        case inspect.DictType(), dict():
            return {key: _normalized(item, shape.value_type) for key, item in given.items()}
        case inspect.UnionType(), _:
            for choice in shape.types:
                given = _normalized(given, choice)
    return given


def _normalized_fields(given: dict[str, Any], shape: inspect.StructType) -> dict[str, Any]:
    fields, normalized = {each.encode_name.lower(): each for each in shape.fields}, {}
    for key, value in given.items():
        if field := fields.get(key.lower()):
            if value is not None:
                normalized[field.encode_name] = _normalized(value, field.type)
        elif not _is_zero(value):
            raise Unsupported(f"grigri does not support the parameter {quoted(key)}")
    return normalized


def _is_zero(value: object) -> bool:
    return all(map(_is_zero, value.values())) if isinstance(value, dict) else not value
