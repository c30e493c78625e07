"""Endpoint inference: which endpoints a user means to relate."""

from collections.abc import Iterable, Mapping
from itertools import product

from grigri.domain.charm import JUJU_INFO, CharmMeta, Endpoint
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import check_application


@frozen
class End:
    application: str
    endpoint: Endpoint

    def __str__(self) -> str:
        return f"{self.application}:{self.endpoint.name}"


@frozen
class EndName:
    """What a user wrote: an application, and perhaps one of its endpoints."""

    application: str
    endpoint: str | None

    def __str__(self) -> str:
        return f"{self.application}:{self.endpoint}" if self.endpoint else self.application

    def matches(self, end: End) -> bool:
        return self.application == end.application and self.endpoint in (None, end.endpoint.name)


def parse_end(text: str) -> EndName:
    application, colon, endpoint = text.partition(":")
    if colon and (not endpoint or ":" in endpoint):
        raise Invalid(f"invalid endpoint {quoted(text)}", cure="write it like mysql or mysql:db")
    return EndName(check_application(application), endpoint or None)


def relation_key(ends: Iterable[End]) -> str:
    """Juju's name for a relation, with the requirer first."""
    return " ".join(map(str, sorted(ends, key=lambda end: end.endpoint.role != "requirer")))


def infer_ends(first: EndName, second: EndName, charms: Mapping[str, CharmMeta]) -> tuple[End, End]:
    """The one pair of endpoints that fits both names. `charms` is by application."""
    if first.application == second.application:
        raise Invalid(
            f"{first.application} cannot be related to itself",
            cure="its peer relations are made when it is deployed",
        )
    left, right = _ends(first, charms), _ends(second, charms)
    has_subordinate = any(charms[name.application].subordinate for name in (first, second))
    pairs = [pair for pair in product(left, right) if _fits(*pair, has_subordinate)]
    declared = [pair for pair in pairs if JUJU_INFO not in (pair[0].endpoint, pair[1].endpoint)]
    if len(declared) == 1 or len(pairs) == 1:
        return (declared or pairs)[0]
    if not pairs:
        raise Conflict(
            f"no relations found: {_offer(first, left)}, and {_offer(second, right)}",
            cure="one must provide an interface that the other requires",
        )
    choices = " or ".join(sorted(f'"{relation_key(pair)}"' for pair in pairs))
    raise Conflict(
        f'ambiguous relation: "{first} {second}" could refer to {choices}',
        cure="name the endpoints",
    )


def _ends(name: EndName, charms: Mapping[str, CharmMeta]) -> list[End]:
    endpoints = charms[name.application].all_endpoints.values()
    ends = [End(name.application, e) for e in endpoints if e.role != "peer"]
    if named := [end for end in ends if name.matches(end)]:
        return named
    raise NotFound(
        f'application "{name.application}" has no {quoted(name.endpoint)} relation',
        cure=f"use {', '.join(sorted(end.endpoint.name for end in ends))}",
    )


def _fits(left: End, right: End, has_subordinate: bool) -> bool:
    a, b = left.endpoint, right.endpoint
    local = "container" in (a.scope, b.scope)
    return a.interface == b.interface and a.role != b.role and (has_subordinate or not local)


def _offer(name: EndName, ends: list[End]) -> str:
    verbs = {"provider": "provides", "requirer": "requires"}
    shown = [end.endpoint for end in ends if end.endpoint != JUJU_INFO] or [JUJU_INFO]
    return f"{name} " + ", ".join(f"{verbs[e.role]} {e.interface}" for e in shown)
