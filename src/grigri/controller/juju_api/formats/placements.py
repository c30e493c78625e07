"""Placement and storage directives as Juju's API carries them, to the text that requests take."""

from collections.abc import Iterable, Mapping

from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer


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
        count = "" if self.count is None else str(self.count)
        return ",".join(filter(None, (self.pool, count, f"{self.size}M" if self.size else "")))


def placement_texts(peer: Peer, given: Iterable[GivenPlacement]) -> tuple[str, ...]:
    return tuple(each.text(peer) for each in given)


def storage_texts(given: Mapping[str, GivenStorage]) -> dict[str, str]:
    return {name: each.text for name, each in given.items()}


def storage_ids(tags: Iterable[str]) -> tuple[str, ...]:
    """python-libjuju passes on what its user wrote, which may be a tag or an id."""
    return tuple(
        tag if "/" in tag else "/".join(tag.removeprefix("storage-").rsplit("-", 1)) for tag in tags
    )
