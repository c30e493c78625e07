"""Placement: the one grammar and the one planner behind `--to` and `add-machine`."""

import re
from collections.abc import Callable, Sequence

from grigri.domain.cloud import ContainerKind
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import is_machine
from grigri.domain.status import Life

_KINDS: dict[str, ContainerKind] = {"lxd": "lxd", "lxc": "lxd", "kvm": "kvm"}
_HOST_NAME = r"(?=.*[A-Za-z])[A-Za-z0-9][A-Za-z0-9._-]{0,252}"
_KEY_VALUE = r"[a-z][a-z-]{0,31}=[A-Za-z0-9][A-Za-z0-9._:/ -]{0,252}"
_SSH = r"ssh:(?:[A-Za-z_][A-Za-z0-9._-]{0,31}@)?[A-Za-z0-9\[][A-Za-z0-9.:\]_-]{0,252}"
_FORMS = "use a form like 3, 0/lxd/0, lxd, lxd:3, kvm, kvm:3, zone=a, a host name or ssh:user@host"


@frozen
class OnMachine:
    id: str


@frozen
class NewMachine:
    directive: str | None = None  # for the provider to judge


@frozen
class NewContainer:
    kind: ContainerKind
    host: OnMachine | NewMachine = NewMachine()


Placement = OnMachine | NewMachine | NewContainer


def parse_placement(text: str, warn: Callable[[str], None]) -> Placement:
    text = text.strip()
    scope, colon, rest = text.partition(":")
    if is_machine(text):
        return OnMachine(text)
    if kind := _KINDS.get(scope.lower()):
        if scope.lower() == "lxc":
            warn('the container type "lxc" is read as "lxd"')
        if not colon:
            return NewContainer(kind)
        if is_machine(rest):
            return NewContainer(kind, OnMachine(rest))
    elif any(re.fullmatch(form, text) for form in (_SSH, _KEY_VALUE, _HOST_NAME)):
        return NewMachine(text)
    raise Invalid(f"invalid placement {quoted(text)}", cure=_FORMS)


def parse_placements(
    texts: Sequence[str], count: int, warn: Callable[[str], None]
) -> list[Placement]:
    """One placement for each of `count` units. Those past the list get new machines."""
    given = [parse_placement(part, warn) for text in texts for part in text.split(",")]
    if len(given) > count:
        warn(
            f"{len(given)} placements were given for {count} unit{'s' * (count != 1)}, "
            f"so the rest are unused; add -n {len(given)} to use them all"
        )
    return given[:count] + [NewMachine()] * (count - len(given))


def with_container_constraint(placement: Placement, constraints: Constraints) -> Placement:
    """Where a unit goes: `container=` puts it inside its new machine, and moves no other."""
    kind = _KINDS.get(constraints.text("container") or "")
    return (
        NewContainer(kind, placement) if kind and isinstance(placement, NewMachine) else placement
    )


def check_placement(placement: Placement, life_of: Callable[[str], Life | None]) -> None:
    """Refuse a placement on a machine that cannot take it."""
    host = placement.host if isinstance(placement, NewContainer) else placement
    if not isinstance(host, OnMachine):
        return
    life = life_of(host.id)
    if life is None:
        raise NotFound(f"machine {host.id} not found", cure="run 'grigri machines' to list them")
    if life == "dying":
        raise Conflict(f"machine {host.id} is being removed", cure="choose another machine")
    if isinstance(placement, NewContainer) and "/" in host.id:
        raise Invalid(
            f"machine {host.id} is a container, and cannot host another",
            cure=f"use {placement.kind}:{host.id.partition('/')[0]}",
        )
