"""JSON to and from the wire's dataclasses, with the standard library alone.

It trusts what it reads: the controller, which must not, checks requests with msgspec.
Unknown keys are dropped and missing ones take their defaults, so versions can differ.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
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
    """That of a container's items waits for the first, as making it completes their class."""
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(kind, type):
        parts = {field.name: _decoder(cast(Any, field.type)) for field in fields(kind)}
        return lambda data: kind(**{k: parts[k](v) for k, v in data.items() if k in parts})
    if origin in (list, tuple):
        return lambda data: origin(map(_decoder(arguments[0]), data) if data else ())
    if origin is dict:
        return lambda data: _decode_mapping(arguments[0], arguments[1], data) if data else {}
    if origin is Mapping:
        items = _decoder(cast(Any, dict)[arguments])
        return lambda data: persistent(items(data))
    if origin in (Union, UnionType):
        present = [argument for argument in arguments if argument is not type(None)]
        if len(present) == 1:
            return lambda data: None if data is None else _decoder(present[0])(data)
    return lambda data: data


def _decode_mapping(key_kind: Any, item_kind: Any, data: Any) -> dict[Any, Any]:
    key, item = (int if key_kind is int else str), _decoder(item_kind)
    return {key(k): item(v) for k, v in data.items()}
