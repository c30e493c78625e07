"""Constraints, placement and storage directives, from Juju's API to the text of requests."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from msgspec import Meta

from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import Invalid, quoted
from grigri.domain.storage import Directive

# A parameter's type. The operation that is given their text judges the keys and the values.
# As in Juju, a negative number makes the whole call malformed.
GivenConstraints = dict[str, str | Annotated[int, Meta(ge=0)] | bool | list[str] | None]


class GivenPlacement(Params):
    scope: str = ""
    directive: str = ""

    def text(self, peer: Peer) -> str:
        if self.scope in ("", "#", "model-uuid", peer.model):
            return self.directive
        return f"{self.scope}:{self.directive}" if self.directive else self.scope


class GivenStorage(Params):
    pool: str = ""
    count: int | None = None
    size: int = 0  # in mebibytes

    @property
    def text(self) -> str:
        return str(Directive(self.pool or None, self.count, self.size or None))


def placement_texts(peer: Peer, given: Iterable[GivenPlacement]) -> tuple[str, ...]:
    return tuple(each.text(peer) for each in given)


def storage_texts(given: Mapping[str, GivenStorage]) -> dict[str, str]:
    return {name: each.text for name, each in given.items()}


def storage_ids(tags: Iterable[str]) -> tuple[str, ...]:
    """python-libjuju passes on what its user wrote, which may be a tag or an id."""
    return tuple(
        tag if "/" in tag else "/".join(tag.removeprefix("storage-").rsplit("-", 1)) for tag in tags
    )


def constraints_text(given: Mapping[str, object]) -> str:
    """python-libjuju writes some keys with underscores."""
    words = []
    for key, value in given.items():
        if value is not None:
            word = f"{key.replace('_', '-')}={_text(value)}"
            if len(word.split()) > 1 and key != "zones":
                raise Invalid(f"malformed constraint {quoted(word)}", cure="leave out the spaces")
            words.append("\\ ".join(word.split()))
    return " ".join(words)


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
