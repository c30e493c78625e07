"""JSON to and from the wire's dataclasses, with the standard library alone.

It trusts what it reads: the controller, which must not, checks requests with msgspec.
Unknown keys are dropped and missing ones take their defaults, so versions can differ.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache, partial
from inspect import getattr_static
from types import UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin

from grigri.domain.persistent import PersistentMap, persistent

T = TypeVar("T")
_Decoder = Callable[[Any], Any]


def encode(value: object) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def _plain(value: object) -> dict[Any, Any]:
    return value.to_dict() if type(value) is PersistentMap else vars(value)


def decode(kind: type[T], data: Any) -> T:
    """Build a `kind` from parsed JSON."""
    return cast(T, _decoder(cast(Any, kind))(data))


@cache
def _decoder(kind: Any) -> _Decoder:
    origin, arguments = get_origin(kind), get_args(kind)
    # `is_dataclass` would compile a `@frozen` class, though no value of it may ever arrive.
    if origin is None and getattr_static(kind, "__dataclass_fields__", None) is not None:
        return partial(_decode_dataclass, kind)
    if origin in (list, tuple):
        item = _decoder(arguments[0])
        return lambda data: origin(map(item, data))
    if origin is dict:
        key, item = (int if arguments[0] is int else str), _decoder(arguments[1])
        return lambda data: {key(k): item(v) for k, v in data.items()}
    if origin is Mapping:
        items = _decoder(cast(Any, dict)[arguments])
        return lambda data: persistent(items(data))
    if origin in (Union, UnionType):
        present = [argument for argument in arguments if argument is not type(None)]
        if len(present) == 1:
            item = _decoder(present[0])
            return lambda data: None if data is None else item(data)
    return lambda data: data


def _decode_dataclass(kind: Any, data: Any) -> Any:
    parts = _field_decoders(kind)
    return kind(**{k: parts[k](v) for k, v in data.items() if k in parts})


@cache
def _field_decoders(kind: Any) -> dict[str, _Decoder]:
    return {field.name: _decoder(cast(Any, field.type)) for field in fields(kind)}
