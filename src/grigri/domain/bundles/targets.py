"""The grammar of `to:`, and where it puts each of an application's units."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from grigri.domain.bundles.bundle import Bundle
from grigri.domain.cloud import ContainerKind
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import is_application, is_machine, is_unit

_KINDS: dict[str, ContainerKind] = {"lxd": "lxd", "lxc": "lxd", "kvm": "kvm"}
_FORMS = "use a form like new, 0, db, db/0, lxd, lxd:new, lxd:0 or lxd:db/0"


class Slot(NamedTuple):
    """One of an application's units, counted from 0 whatever its number in the model."""

    application: str
    position: int

    def __str__(self) -> str:
        return f"{self.application}/{self.position}"


@frozen
class Target:
    """A machine of the bundle, or that of a unit, or else a new one; or a container on that."""

    container: ContainerKind | None = None
    machine: str | None = None
    beside: Slot | None = None


def targets_of(bundle: Bundle, name: str) -> list[Target]:
    """One for each unit. An application's name walks its units.

    The last of `to` repeats, unless it names a machine or a unit: then the rest get new machines.
    """
    count, to = bundle.applications[name].num_units, bundle.applications[name].to
    if len(to) > count:
        raise Invalid(
            f"it has {len(to)} placements for {count} unit{'s' * (count != 1)}",
            cure=f"set num_units to {len(to)}, or name fewer",
        )
    walked: Counter[str] = Counter()
    last = to[-1] if to else "new"
    host = last.rpartition(":")[2]
    filler = "new" if is_machine_number(host) or is_unit(host) else last
    texts = [*to, *[filler] * (count - len(to))]
    return [_target(bundle, text, walked) for text in texts]


def _target(bundle: Bundle, text: str, walked: Counter[str]) -> Target:
    scope, colon, host = text.partition(":")
    target = Target(_KINDS.get(scope.lower()))
    if not colon:
        if target.container and text not in bundle.applications:
            return target
        target, host = Target(), text
    elif not target.container:
        raise Invalid(f"invalid placement {quoted(text)}", cure=_FORMS)
    if host == "new":
        return target
    if is_machine_number(host):
        if host not in bundle.machines:
            raise NotFound(
                f"placement {quoted(text)} refers to a machine not defined in this bundle",
                cure=f'add "{host}" to its machines',
            )
        return replace(target, machine=host)
    if not (is_application(host) or is_unit(host)):
        raise Invalid(f"invalid placement {quoted(text)}", cure=_FORMS)
    slot = _slot(bundle, host, walked)
    return replace(target, beside=slot) if slot else Target()


def _slot(bundle: Bundle, text: str, walked: Counter[str]) -> Slot | None:
    """None once an application's units have all been walked: the rest get new machines."""
    name, _, number = text.partition("/")
    if name not in bundle.applications:
        raise NotFound(f'placement "{text}" refers to an application not defined in this bundle')
    count = bundle.applications[name].num_units
    if not number:
        walked[name] += 1
        return Slot(name, walked[name] - 1) if walked[name] <= count else None
    if int(number) >= count:
        raise NotFound(f'placement "{text}" is past the {count} unit(s) that the bundle gives it')
    return Slot(name, int(number))


def is_machine_number(text: str) -> bool:
    return is_machine(text) and re.fullmatch("[0-9]+", text) is not None
