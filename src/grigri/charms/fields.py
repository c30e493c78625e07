"""Typed access to a YAML mapping. A refusal names the file and the path to the field."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import Any, TypeVar

from grigri.charms.yaml_scalars import truth_of
from grigri.domain.errors import Invalid, quoted

_Choice = TypeVar("_Choice", bound=str)


class Fields:
    """A mapping in which a field that is null counts as absent."""

    def __init__(self, value: object, source: str, path: tuple[str, ...] = ()) -> None:
        self._source = source
        self._path = path
        if value is not None and not isinstance(value, dict):
            raise self.invalid(f"expected a mapping, got {_shown(value)}")
        self.raw: dict[str, Any] = value or {}

    def invalid(self, problem: str, *keys: str, cure: str | None = None) -> Invalid:
        path = ".".join(quoted(key)[1:-1] for key in (*self._path, *keys))
        return Invalid(": ".join(filter(None, (self._source, path, problem))), cure=cure)

    def holding(self, raw: dict[str, Any]) -> "Fields":
        """Other values, from the same place in the file."""
        return Fields(raw, self._source, self._path)

    def check_indent(self, sections: Collection[str], others: Collection[str] = ()) -> None:
        """Refuse an empty section that an unknown key follows, which was meant to be in it."""
        for key, following in pairwise(self.raw):
            is_known = following in sections or following in others
            if key in sections and self.raw[key] is None and not is_known:
                raise self.invalid(
                    f"{quoted(key)} is empty, and the line after it has lost its indent",
                    cure="indent what belongs under it",
                )

    def has(self, key: str) -> bool:
        return self.raw.get(key) is not None

    def section(self, key: str) -> "Fields":
        return Fields(self.raw.get(key), self._source, (*self._path, key))

    def sections(self) -> Iterator[tuple[str, "Fields"]]:
        return ((key, self.section(key)) for key in self.raw)

    def listed_sections(self, key: str) -> list["Fields"]:
        return [
            Fields(item, self._source, (*self._path, f"{key}[{index}]"))
            for index, item in enumerate(self._get(key, list, "a list", []))
        ]

    def text(self, key: str, default: str = "") -> str:
        return str(self._get(key, str, "text", default))

    def required_text(self, key: str) -> str:
        if text := self.text(key):
            return text
        raise self.invalid(f"{key} is missing")

    def prose(self, key: str, default: str = "") -> str:
        """Text for people, where an unquoted number is no mistake."""
        value = self.raw.get(key)
        return str(value).lower() if isinstance(value, int | float) else self.text(key, default)

    def texts(self, key: str) -> list[str]:
        """A list of text. One text alone stands for a list of it."""
        value = self.raw.get(key)
        items = [value] if isinstance(value, str) else self._get(key, list, "a list", [])
        for item in items:
            if not isinstance(item, str):
                raise self.invalid(f"expected text, got {_shown(item)}", key)
        return items

    def flag(self, key: str) -> bool:
        if (value := truth_of(self.raw.get(key))) is not None:
            return value
        return bool(self._get(key, bool, "true or false", False))

    def count(self, key: str) -> int:
        text = self.raw.get(key)
        in_quotes = isinstance(text, str) and text.isdecimal() and len(text) < 20
        value = int(str(text) if in_quotes else self._get(key, int, "a whole number", 0))
        if not 0 <= value < 2**31:
            raise self.invalid(f"{value} is out of range", key)
        return value

    def choice(self, key: str, choices: tuple[_Choice, ...], default: _Choice | None) -> _Choice:
        text = self.text(key, default) if default else self.required_text(key)
        for choice in choices:
            if choice == text:
                return choice
        raise self.invalid(f"unknown value {quoted(text)}", key, cure=f"use {', '.join(choices)}")

    def _get(self, key: str, kind: type, wanted: str, default: object) -> Any:
        value = self.raw.get(key)
        if value is None:
            return default
        if type(value) is not kind:
            raise self.invalid(f"expected {wanted}, got {_shown(value)}", key)
        return value


def _shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "a mapping" if isinstance(value, dict) else "a list"
    return quoted(value, limit=40) if isinstance(value, str) else str(value).lower()
