"""`@frozen` is `@dataclass(frozen=True)`, put off until the class is first used.

Making a dataclass compiles six methods. A command or an agent imports hundreds of classes, uses a
few, and compares or prints fewer still. So a class is made in two stages: when it is called or
asked for its fields, and when an instance is first compared, hashed or printed.

With plain dataclasses, the agent's imports take 418 ms of CPU instead of 128, and those of `deploy`
163 instead of 103 (medians of seven, with Python 3.11 on a busy two-core host).
"""

from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from typing import dataclass_transform
else:  # which Python 3.10 lacks

    def dataclass_transform(**_):
        return lambda decorator: decorator


T = TypeVar("T")

_CONSTRUCTION = ("__init__", "__dataclass_fields__")
_COMPARISON = ("__eq__", "__hash__", "__repr__")
_TIED_TO_THEIR_CLASS = ("__dict__", "__weakref__")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    body = {name: value for name, value in vars(kind).items() if name not in _TIED_TO_THEIR_CLASS}
    body |= {"__qualname__": kind.__qualname__, "__annotations__": kind.__annotations__}
    body["__doc__"] = kind.__doc__ or kind.__name__  # or one is worked out from the signature
    body.pop("__orig_bases__", None)
    for name in (*_CONSTRUCTION, *_COMPARISON):
        setattr(kind, name, _Trigger(kind, body, name))
    return kind


class _Trigger:
    """Stands in for an attribute of the dataclass, and makes its stage when it is looked up."""

    def __init__(self, kind: type, body: dict[str, Any], name: str) -> None:
        self._kind, self._body, self._name = kind, body, name

    def __get__(self, instance: object, owner: type) -> Any:
        stage = _add_construction if self._name in _CONSTRUCTION else _add_comparison
        stage(self._kind, self._body)
        made = vars(self._kind)[self._name]
        return made.__get__(instance, owner) if callable(made) else made


def _add_construction(kind: type, body: dict[str, Any]) -> None:
    """The triggers go last, so that no thread ever uses a half-made class."""
    made = _twin(kind, body, eq=False, repr=False)
    for name in body["__annotations__"].keys() - made.keys():  # fields with no plain default
        with suppress(AttributeError):  # It had no `field`, or another thread came first.
            delattr(kind, name)
    others = made.keys() - {*_TIED_TO_THEIR_CLASS, *_CONSTRUCTION, *_COMPARISON}
    for name in (*others, *_CONSTRUCTION):
        setattr(kind, name, made[name])


def _add_comparison(kind: type, body: dict[str, Any]) -> None:
    made = _twin(kind, body, init=False)
    for name in _COMPARISON:
        setattr(kind, name, made[name])


def _twin(kind: type, body: dict[str, Any], **methods: bool) -> dict[str, Any]:
    """The attributes of an ordinary dataclass with the same body."""
    bases = tuple(base for base in kind.__bases__ if is_dataclass(base))
    return dict(vars(dataclass(frozen=True, **methods)(type(kind.__name__, bases, body))))
