"""Lines for values that differ. A value that may be a credential is never shown."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_PRIVATE_NAME = re.compile(
    r"passw|passphrase|secret|token|credential|userdata|(?<![a-z])key\b", re.I
)
_URL_LOGIN = re.compile(r"(?<=://)[^/\s]*@")
_PLAIN = re.compile(r"[\w@./:=,<>+*-]+")
_LONGEST = 200


def settings(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for key in sorted({*old, *new}):
        if (before := old.get(key)) == (after := new.get(key)):
            continue
        if _PRIVATE_NAME.search(key.replace("_", "-")):
            yield f"set {subject} {key} (value hidden)"
        else:
            yield f"set {subject} {key}: {shown(before)} -> {shown(after)}"


def fields(subject: str, old: object, new: object, names: str) -> Iterator[str]:
    before, after = (
        {name.replace("_", "-"): getattr(record, name, None) for name in names.split()}
        for record in (old, new)
    )
    return settings(subject, before, after)


def access(subject: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for user in sorted({*old, *new}):
        if (before := old.get(user) or "none") != (after := new.get(user) or "none"):
            yield f"set the access of {user} to {subject}: {before} -> {after}"


def shown(value: object) -> str:
    if value is None:
        return "(unset)"
    if isinstance(value, bool):
        return json.dumps(value)
    text = _URL_LOGIN.sub("***@", ",".join(value) if isinstance(value, tuple) else str(value))
    if len(text) > _LONGEST or "PRIVATE KEY" in text:
        return f"({len(text)} characters)"
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
