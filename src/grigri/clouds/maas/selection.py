"""A wished machine in MAAS's terms. What can never be met is refused as it is translated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from grigri.clouds.maas import images
from grigri.clouds.maas.api import Form
from grigri.clouds.maas.documents import Node
from grigri.clouds.maas.inventory import Inventory
from grigri.domain.bases import Base
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Conflict, NotFound, quoted

_IGNORED = (
    "allocate-public-ip",
    "container",
    "cpu-power",
    "instance-role",
    "instance-type",
    "root-disk-source",
    "virt-type",
)
_GB_IN_MIB = 10**9 / 2**20


@dataclass(frozen=True)
class Order:
    filters: Form  # for the allocation, but for the zone
    zones: list[str]  # to choose from; none if a node is named
    node: Node | None
    distro_series: str


def order_for(stock: Inventory, base: Base, wanted: Constraints, directive: str | None) -> Order:
    node = stock.node(directive)
    zones = _zones(stock, wanted, directive, node)
    arch = _arch(stock, wanted, node)
    series = images.distro_series(stock.images(), base, arch, wanted.text("image-id"))
    filters = {"arch": arch, **_sizes(wanted), **_tags(stock, wanted), **_spaces(stock, wanted)}
    if node:
        # Asked for by name, a node that is taken is replaced with a new virtual machine.
        filters["system_id"] = node.system_id
    return Order({key: value for key, value in filters.items() if value}, zones, node, series)


def misfit(node: Node, order: Order, wanted: Constraints, zones: Sequence[str]) -> str | None:
    """How a node differs from the order. A VM that MAAS composes heeds only part of one."""
    needed, shunned = _split(wanted.names("tags"))
    subnets = (link.subnet for each in node.interface_set for link in each.links if link.subnet)
    spaces = {subnet.space for subnet in subnets}.intersection(_split(wanted.names("spaces"))[1])
    faults = {
        f"is not {order.node and order.node.fqdn}": (
            order.node and order.node.system_id != node.system_id
        ),
        f"is in zone {node.zone.name}": zones and node.zone.name not in zones,
        f"is {node.arch}": node.arch != order.filters["arch"],
        f"has {node.cpu_count} cores": node.cpu_count < (wanted.number("cores") or 0),
        f"has {node.memory}M of memory": node.memory < (wanted.number("mem") or 0),
        "lacks a tag that was asked for": set(needed) - set(node.tag_names),
        "has a tag that was ruled out": set(shunned) & set(node.tag_names),
        "is in a space that was ruled out": spaces,
    }
    return next((words for words, found in faults.items() if found), None)


def warnings_for(wanted: Constraints) -> list[str]:
    ignored = [key for key in _IGNORED if wanted.text(key)]
    return [f"MAAS ignores these constraints: {', '.join(ignored)}"] if ignored else []


def _zones(
    stock: Inventory, wanted: Constraints, directive: str | None, node: Node | None
) -> list[str]:
    allowed = wanted.names("zones")
    _require("zone", allowed, stock.zones())
    if directive is None:
        return allowed or stock.zones()
    zone = node.zone.name if node else directive.removeprefix("zone=")
    _require("zone", [zone], stock.zones())
    if allowed and zone not in allowed:
        raise Conflict(
            f"the placement {quoted(directive)} is outside zones={','.join(allowed)}",
            cure="drop the placement or the constraint",
        )
    return [] if node else [zone]


def _arch(stock: Inventory, wanted: Constraints, node: Node | None) -> str:
    arch = wanted.text("arch")
    if node and node.arch:
        if arch not in (None, node.arch):
            raise Conflict(f"{node.fqdn} is {node.arch}, not {arch}", cure=f"use arch={node.arch}")
        return node.arch
    return arch or images.default_arch(stock.images())


def _sizes(wanted: Constraints) -> Form:
    disk = wanted.number("root-disk")
    return {
        "cpu_count": str(wanted.number("cores") or ""),
        "mem": str(wanted.number("mem") or ""),
        "storage": f"root:{disk / _GB_IN_MIB:.3f}" if disk else "",
    }


def _tags(stock: Inventory, wanted: Constraints) -> Form:
    needed, shunned = _split(wanted.names("tags"))
    if needed:
        _require("tag", needed, stock.tags())
    return {"tags": needed, "not_tags": shunned}


def _spaces(stock: Inventory, wanted: Constraints) -> Form:
    needed, shunned = _split(wanted.names("spaces"))
    known = stock.spaces() if needed or shunned else {}
    _require("space", needed + shunned, known)
    return {
        "interfaces": ";".join(f"{name}:space={name}" for name in needed),
        # MAAS refuses to shun a space that has no subnets.
        "not_subnets": [f"space:{name}" for name in shunned if known[name].subnets],
    }


def _split(names: list[str]) -> tuple[list[str], list[str]]:
    """Those that a node must have, and those marked with ^, which it must not."""
    needed = [name for name in names if not name.startswith("^")]
    shunned = [name[1:] for name in names if name.startswith("^") and name != "^"]
    if both := set(needed) & set(shunned):
        raise Conflict(f"the constraints both ask for and rule out {quoted(min(both))}")
    return needed, shunned


def _require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            cure = f"it has {', '.join(sorted(known)) or 'none'}"
            raise NotFound(f"MAAS has no {kind} {quoted(name)}", cure=cure)
