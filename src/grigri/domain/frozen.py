"""`@frozen` is `@dataclass(frozen=True)`, put off until the class is first used.

Making a dataclass compiles six methods. A command or an agent imports hundreds of classes and
uses a few. A class is used when it is called, or when anything asks for its fields; no instance
can exist before then.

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

_TRIGGERS = ("__init__", "__dataclass_fields__")
_TIED_TO_THEIR_CLASS = ("__dict__", "__weakref__")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(kind: type[T]) -> type[T]:
    body = {name: value for name, value in vars(kind).items() if name not in _TIED_TO_THEIR_CLASS}
    body |= {"__qualname__": kind.__qualname__, "__annotations__": kind.__annotations__}
    body.pop("__orig_bases__", None)
    for name in _TRIGGERS:
        setattr(kind, name, _Trigger(kind, body, name))
    return kind


class _Trigger:
    """Stands in for an attribute of the dataclass, and makes them all when it is looked up."""

    def __init__(self, kind: type, body: dict[str, Any], name: str) -> None:
        self._kind, self._body, self._name = kind, body, name

    def __get__(self, instance: object, owner: type) -> Any:
        _complete(self._kind, self._body)
        made = vars(self._kind)[self._name]
        return made.__get__(instance, owner) if callable(made) else made


def _complete(kind: type, body: dict[str, Any]) -> None:
    """Copy from a twin, the triggers last, so that no thread ever uses a half-made class."""
    bases = tuple(base for base in kind.__bases__ if is_dataclass(base))
    made: dict[str, Any] = dict(vars(dataclass(frozen=True)(type(kind.__name__, bases, body))))
    for name in body["__annotations__"].keys() - made.keys():  # fields with no plain default
        with suppress(AttributeError):  # It had no `field`, or another thread came first.
            delattr(kind, name)
    for name in (*(made.keys() - {*_TIED_TO_THEIR_CLASS, *_TRIGGERS}), *_TRIGGERS):
        setattr(kind, name, made[name])
