"""Private YAML files that are replaced whole, and read without importing a YAML parser.

Beside each file is a JSON copy that holds the text it was parsed from. The copy is used only
while that text is the file's, so an edit by hand is always seen.
"""

from __future__ import annotations

import os

from grigri.domain.errors import Invalid
from grigri.wire import plain_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def read_mapping(path: str) -> dict[str, Any]:
    """A missing or empty file is an empty mapping."""
    try:
        with open(path, "rb") as file:
            source = file.read().decode("latin-1")
    except FileNotFoundError:
        if os.path.exists(_copy_of(path)):
            delete_copy(path)
        return {}
    try:
        with open(_copy_of(path), "rb") as file:
            copy = plain_json.loads(file.read())
        if copy["source"] == source:
            return dict(copy["content"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return _parse(path, source)


def write_mapping(path: str, content: dict[str, Any], *, with_copy: bool = True) -> None:
    import yaml

    from grigri.charms.yaml_scalars import QuotingDumper

    text = yaml.dump(content, Dumper=QuotingDumper, sort_keys=False)
    _replace(path, text)
    if with_copy:
        _keep_copy(path, text, content)


def delete_copy(path: str) -> None:
    """A hidden copy must not keep a secret that its user has deleted from the file."""
    from contextlib import suppress

    with suppress(OSError):
        os.unlink(_copy_of(path))


def _parse(path: str, source: str) -> dict[str, Any]:
    import json

    import yaml

    try:
        content = yaml.safe_load(source.encode("latin-1")) or {}
        content = json.loads(json.dumps(content, default=str))
    except (yaml.YAMLError, ValueError, TypeError, RecursionError) as error:
        # The parser's words quote the line, which may hold a password.
        mark = getattr(error, "problem_mark", None)
        place = f"line {mark.line + 1}" if mark else "it"
        cure = "correct it, indent with plain spaces, and save it as UTF-8"
        raise Invalid(f"cannot read {path}: {place} is not valid YAML", cure=cure) from None
    if not isinstance(content, dict):
        raise Invalid(f"cannot read {path}: it is not a mapping", cure="fix its YAML")
    _keep_copy(path, source, content)
    return content


def _copy_of(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.json")


def _keep_copy(path: str, source: str, content: dict[str, Any]) -> None:
    from contextlib import suppress

    with suppress(OSError):  # A folder that is read-only costs only speed.
        _replace(_copy_of(path), plain_json.dumps({"source": source, "content": content}))


def _replace(path: str, text: str) -> None:
    from pathlib import Path

    from grigri.durable import replacing

    with replacing(Path(path).resolve()) as file:
        file.write(text.encode())
