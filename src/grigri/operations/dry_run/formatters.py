"""Formatters: the functions that put a record's change into a dry run's lines, and what they share.

Each is declared beside the operations that make the change. The change history keeps the same
lines for a model's readers, so a value that may be a credential is never shown.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from grigri.domain.constraints import Constraints
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation

Formatter = Callable[[Any, Any, Any], Iterator[str]]
F = TypeVar("F", bound=Formatter)
_Mortal = Application | Unit | Machine | Relation

_PRIVATE_NAME = re.compile(
    r"passw|passphrase|secret|token|credential|user-?data"
    r"|(?<![a-z])(?:pass|pwd|(?:api|access|private)?key)\b",
    re.I,
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_PROXY_LOGIN = re.compile(r"^[^/\s]*@")  # A proxy needs no scheme.
# As in a query string, a database's connection string, or lines of settings.
_INNER_PASSWORD = re.compile(
    r"""((?:passw(?:or)?d|secret(?!:\S)|token|api.?key)["']? ?[=:] ?).+""", re.I
)
_PLAIN = re.compile(r"[\w@./:=,<>+*-]+")
_LONGEST = 200
# The made-up name that an offering model has for an application of a consuming one.
_CONSUMER = re.compile(r"\bremote-c[0-9a-f]{31}\b")

# By kind of record, and then by field; "" is the record as a whole.
FORMATTERS: dict[type, dict[str, Formatter]] = {}


class AccessLine(str):
    """A line about another user's access, which only admins may know."""


def formatter(kind: type, field: str = "") -> Callable[[F], F]:
    """The function is given the transaction, and a record before and after, which differ.

    None stands for one that is absent. With `field`, it is called only for a record that is new or
    in which that field has changed.
    """

    def declare(function: F) -> F:
        if FORMATTERS.setdefault(kind, {}).setdefault(field, function) is not function:
            raise TypeError(f"{kind.__name__} has two formatters for {field or 'the whole'}")
        return function

    return declare


def format_change(store: object, kind: type, old: object, new: object) -> Iterator[str]:
    """The lines for the record as a whole, and then those for its fields in their order."""
    declared = FORMATTERS[kind]
    if "" in declared:
        yield from declared[""](store, old, new)
    for field, value in vars(new).items() if new else ():
        if field in declared and (old is None or getattr(old, field) != value):
            yield from declared[field](store, old, new)


def setting_changes(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*old, *new}):
        if (before := old.get(key)) == (after := new.get(key)):
            continue
        if is_private_name(key):
            yield f"set {subject} {key} (value hidden)"
            continue
        if "proxy" in key.lower():
            before, after = (_without_login(each) for each in (before, after))
        yield f"set {subject} {key}: {shown(before)} -> {shown(after)}"


def is_private_name(key: str) -> bool:
    return bool(_PRIVATE_NAME.search(key.replace("_", "-")))


def _without_login(proxy: object) -> object:
    return _PROXY_LOGIN.sub("***@", proxy) if isinstance(proxy, str) else proxy


def field_changes(subject: str, old: object, new: object, names: str) -> Iterator[str]:
    before, after = (
        {name.replace("_", "-"): getattr(record, name, None) for name in names.split()}
        for record in (old, new)
    )
    return setting_changes(subject, before, after)


def access_changes(subject: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for user in sorted({*old, *new}):
        if (before := old.get(user) or "none") != (after := new.get(user) or "none"):
            yield AccessLine(f"set the access of {user} to {subject}: {before} -> {after}")


def shown(value: object) -> str:
    if value is None:
        return "(unset)"
    if isinstance(value, bool):
        return json.dumps(value)
    text = _URL_LOGIN.sub("***@", ",".join(value) if isinstance(value, tuple) else str(value))
    if len(text) > _LONGEST or "PRIVATE KEY" in text:
        return f"({len(text)} characters)"
    text = _INNER_PASSWORD.sub(r"\1***", text)
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def is_going(old: _Mortal, new: _Mortal | None) -> bool:
    return new is None or old.life != new.life


def with_constraints(constraints: Constraints) -> str:
    return f" with {text}" if (text := str(constraints)) else ""


def is_consumer(application: str) -> bool:
    return bool(_CONSUMER.fullmatch(application))


def relation_name(held: Relation) -> str:
    key = _CONSUMER.sub("(consumer)", held.key)
    return key if key == held.key else f"{held.id}, {key}"
