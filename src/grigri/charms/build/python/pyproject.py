"""Reading pyproject.toml and the lock files beside it."""

from pathlib import Path
from typing import Any

from grigri.charms.documents import read_text
from grigri.domain.errors import Invalid, quoted

PYPROJECT = "pyproject.toml"


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path.name}: invalid TOML: {error}") from None


def table(document: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key, {})
        if not isinstance(document, dict):
            raise Invalid(f"{PYPROJECT}: {quoted(key)} must be a table")
    return document
