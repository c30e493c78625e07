"""What Compute Engine's listing of machine types leaves out: their prices, and which can nest."""

from collections.abc import Iterable
from dataclasses import replace

from grigri.clouds.gce.api import Json
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Invalid, Unsupported, quoted
from grigri.domain.instance_types import InstanceType, choose_type

ARCHITECTURES = {"X86_64": "amd64", "ARM64": "arm64"}
# An estimate that only ranks: US cents an hour for a core and for a GiB, on demand. A series that
# is not here, such as one that takes no persistent disks, is used only when it is named.
_RATES = {
    "e2": (2.18, 0.29),
    "t2a": (2.49, 0.34),
    "n2d": (2.75, 0.37),
    "t2d": (2.75, 0.37),
    "n2": (3.16, 0.42),
    "n1": (3.17, 0.43),
}
# These show two cores, and are charged for the share that they can keep busy.
_SHARED_CORES = {"e2-micro": 0.25, "e2-small": 0.5, "e2-medium": 1.0}
_NESTING_SERIES = ("n1", "n2", "n4", "c2", "c3", "c4")
_ARM_SERIES = ("t2a", "c4a", "n4a")  # for a listing that gives no architecture


def instance_type(listed: Json) -> InstanceType:
    name, cores, mem_mib = listed["name"], listed["guestCpus"], listed["memoryMb"]
    series = name.partition("-")[0]
    per_core, per_gib = _RATES.get(series, (0.0, 0.0))
    share: float = _SHARED_CORES.get(name) or cores
    usual_arch = "arm64" if series in _ARM_SERIES else "amd64"
    return InstanceType(
        name,
        ARCHITECTURES.get(listed.get("architecture", ""), usual_arch),
        cores,
        mem_mib,
        cost=share * per_core + mem_mib / 1024 * per_gib,
        virtualises=series in _NESTING_SERIES,
        on_request=series not in _RATES or "accelerators" in listed or "deprecated" in listed,
    )


def cheapest(
    types: Iterable[InstanceType], constraints: Constraints, *, nests: bool
) -> InstanceType:
    def narrowed(each: InstanceType) -> InstanceType:
        lacks_cores = _SHARED_CORES.get(each.name, each.cores) < (constraints.number("cores") or 0)
        unfit = lacks_cores or (nests and not each.virtualises)
        return replace(each, on_request=True) if unfit else each

    try:
        chosen = choose_type(map(narrowed, types), constraints)
    except Invalid:
        if not nests or constraints.text("instance-type"):
            raise
        raise Unsupported(
            f"no type that can virtualise meets the constraints {quoted(str(constraints))}",
            cure="use an lxd container, or ask for a smaller amd64 machine",
        ) from None
    if nests and not chosen.virtualises:
        raise Unsupported(
            f"the machine type {chosen.name} cannot virtualise, so it cannot host a kvm container",
            cure=f"use an lxd container, or a type of the series {', '.join(_NESTING_SERIES)}",
        )
    return chosen
