"""A facade: a name, its versions, and the methods of it that are served."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar, get_type_hints

from grigri.controller.juju_api.peer import Peer

Method = Callable[[Peer, Any], Awaitable[object]]
M = TypeVar("M", bound=Method)


@dataclass(frozen=True)
class Facade:
    """Other modules import it to serve more of its methods."""

    name: str
    versions: tuple[int, ...]
    root: Literal["model", "controller", "both"] = "model"  # the connections that offer it
    methods: dict[str, tuple[Method, type]] = field(default_factory=dict)

    def method(self, name: str) -> Callable[[M], M]:
        """The function takes the peer and its `Params`. A call's "Id" is the parameter `id`."""

        def serve(function: M) -> M:
            self.methods[name] = function, list(get_type_hints(function).values())[1]
            return function

        return serve

    def is_offered_to(self, peer: Peer) -> bool:
        return self.root in ("both", "model" if peer.model else "controller")
