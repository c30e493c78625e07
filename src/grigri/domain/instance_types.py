"""Choosing the cheapest of a cloud's instance types that meets a machine's constraints."""

from collections.abc import Iterable
from difflib import get_close_matches

from grigri.domain.constraints import Constraints
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

DEFAULT_ARCH = "amd64"
# Less cannot be relied on to install a charm, so it is given only when asked for.
DEFAULT_MEM_MIB = 1024


@frozen
class InstanceType:
    name: str
    arch: str
    cores: int
    mem_mib: int
    cost: float  # in any unit that is the same across the cloud
    virtualises: bool = False  # whether its instances can run KVM guests
    on_request: bool = False  # such as one with a GPU: it is chosen only by its name

    @property
    def hardware(self) -> dict[str, str]:
        return {"arch": self.arch, "cores": str(self.cores), "mem": f"{self.mem_mib}M"}


def choose_type(types: Iterable[InstanceType], constraints: Constraints) -> InstanceType:
    return matching_types(types, constraints)[0]


def matching_types(types: Iterable[InstanceType], constraints: Constraints) -> list[InstanceType]:
    """At least one, cheapest first."""
    known = {each.name: each for each in types}
    arch = constraints.text("arch")
    if name := constraints.text("instance-type"):
        return [_named(known, name, arch)]
    least_mem = constraints.number("mem")
    fitting = [
        each
        for each in known.values()
        if not each.on_request
        and each.arch == (arch or DEFAULT_ARCH)
        and each.cores >= (constraints.number("cores") or 0)
        and each.mem_mib >= (DEFAULT_MEM_MIB if least_mem is None else least_mem)
    ]
    if not fitting:
        raise Invalid(
            f"no instance type here meets the constraints {quoted(str(constraints))}",
            cure="ask for less, or name one with instance-type=",
        )
    return sorted(fitting, key=lambda each: (each.cost, each.mem_mib, each.name))


def _named(known: dict[str, InstanceType], name: str, arch: str | None) -> InstanceType:
    if name not in known:
        near = get_close_matches(name, known, n=3)
        cure = f"try {', '.join(near)}" if near else "use cores= and mem= instead"
        raise Invalid(f"there is no instance type {quoted(name)} here", cure=cure)
    if arch not in (None, known[name].arch):
        raise Invalid(f"the instance type {name} is {known[name].arch}, not {arch}")
    return known[name]
