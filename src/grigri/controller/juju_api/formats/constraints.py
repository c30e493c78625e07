"""Constraints as Juju's API carries them, to the text that requests take."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from grigri.domain.errors import Invalid, quoted

# A parameter's type. The operation that is given their text judges the keys and the values.
# As in Juju, a negative number makes the whole call malformed.
GivenConstraints = dict[str, str | Annotated[int, Meta(ge=0)] | bool | list[str] | None]


def constraints_text(given: Mapping[str, object]) -> str:
    """python-libjuju writes some keys with underscores."""
    words = []
    for key, value in given.items():
        if value is not None:
            word = f"{key.replace('_', '-')}={_text(value)}"
            if len(word.split()) > 1:
                raise Invalid(f"malformed constraint {quoted(word)}", cure="leave out the spaces")
            words.append(word)
    return " ".join(words)


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
