"""A wished machine in MAAS's terms. What can never be met is refused as it is translated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from grigri.clouds.maas.api import Form
from grigri.clouds.maas.documents import Image, Node
from grigri.clouds.maas.inventory import Inventory
from grigri.domain.bases import Base
from grigri.domain.constraints import ARCHITECTURES, Constraints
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
_UPLOADED = "custom/"


@dataclass(frozen=True)
class Selection:
    filters: Form  # for the allocation, but for the zone
    zones: list[str]  # to choose from; none if a node is named
    node: Node | None
    distro_series: str


def select_machine(
    inventory: Inventory, base: Base, wanted: Constraints, directive: str | None
) -> Selection:
    node = inventory.node(directive)
    zones = _zones(inventory, wanted, directive, node)
    arch = _arch(inventory, wanted, node)
    series = _distro_series(inventory.images(), base, arch, wanted.text("image-id"))
    filters = {
        "arch": arch,
        **_sizes(wanted),
        **_tags(inventory, wanted),
        **_spaces(inventory, wanted),
    }
    if node:
        # Asked for by name, a node that is taken is replaced with a new virtual machine.
        filters["system_id"] = node.system_id
    return Selection({key: value for key, value in filters.items() if value}, zones, node, series)


def mismatch(
    node: Node, selection: Selection, wanted: Constraints, zones: Sequence[str]
) -> str | None:
    """How a node differs from the selection. A VM that MAAS composes heeds only part of one."""
    needed, excluded = _split(wanted.names("tags"))
    subnets = (link.subnet for each in node.interface_set for link in each.links if link.subnet)
    ruled_out = selection.filters.get("not_subnets", ())
    spaces = [subnet for subnet in subnets if f"space:{subnet.space}" in ruled_out]
    faults = {
        f"is not {selection.node and selection.node.fqdn}": (
            selection.node and selection.node.system_id != node.system_id
        ),
        f"is in zone {node.zone.name}": zones and node.zone.name not in zones,
        f"is {node.arch}": node.arch != selection.filters["arch"],
        f"has {node.cpu_count} cores": node.cpu_count < (wanted.number("cores") or 0),
        f"has {node.memory}M of memory": node.memory < (wanted.number("mem") or 0),
        "lacks a tag that was asked for": set(needed) - set(node.tag_names),
        "has a tag that was ruled out": set(excluded) & set(node.tag_names),
        "is in a space that was ruled out": spaces,
    }
    return next((words for words, found in faults.items() if found), None)


def warnings_for(wanted: Constraints) -> list[str]:
    ignored = [key for key in _IGNORED if wanted.text(key)]
    return [f"MAAS ignores these constraints: {', '.join(ignored)}"] if ignored else []


def _zones(
    inventory: Inventory, wanted: Constraints, directive: str | None, node: Node | None
) -> list[str]:
    allowed = wanted.names("zones")
    _require("zone", allowed, inventory.zones())
    if directive is None:
        return allowed or inventory.zones()
    zone = node.zone.name if node else directive.removeprefix("zone=")
    _require("zone", [zone], inventory.zones())
    if allowed and zone not in allowed:
        raise Conflict(
            f"the placement {quoted(directive)} is outside zones={','.join(allowed)}",
            cure="drop the placement or the constraint",
        )
    return [] if node else [zone]


def _arch(inventory: Inventory, wanted: Constraints, node: Node | None) -> str:
    arch = wanted.text("arch")
    if node and node.arch:
        if arch not in (None, node.arch):
            raise Conflict(f"{node.fqdn} is {node.arch}, not {arch}", cure=f"use arch={node.arch}")
        return node.arch
    return arch or default_arch(inventory.images())


def _sizes(wanted: Constraints) -> Form:
    disk = wanted.number("root-disk")
    return {
        "cpu_count": str(wanted.number("cores") or ""),
        "mem": str(wanted.number("mem") or ""),
        "storage": f"root:{disk / _GB_IN_MIB:.3f}" if disk else "",
    }


def _tags(inventory: Inventory, wanted: Constraints) -> Form:
    needed, excluded = _split(wanted.names("tags"))
    if needed:
        _require("tag", needed, inventory.tags())
    return {"tags": needed, "not_tags": excluded}


def _spaces(inventory: Inventory, wanted: Constraints) -> Form:
    needed, excluded = _split(wanted.names("spaces"))
    known = inventory.spaces() if needed or excluded else {}
    _require("space", needed + excluded, known)
    return {
        "interfaces": ";".join(f"{name}:space={known[name].name}" for name in needed),
        # MAAS refuses to exclude a space that has no subnets.
        "not_subnets": [f"space:{known[name].name}" for name in excluded if known[name].subnets],
    }


def _split(names: list[str]) -> tuple[list[str], list[str]]:
    """Those that a node must have, and those marked with ^, which it must not."""
    needed = [name for name in names if not name.startswith("^")]
    excluded = [name[1:] for name in names if name.startswith("^") and name != "^"]
    if both := set(needed) & set(excluded):
        raise Conflict(f"the constraints both ask for and rule out {quoted(min(both))}")
    return needed, excluded


def _require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            cure = f"it has {', '.join(sorted(known)) or 'none'}"
            raise NotFound(f"MAAS has no {kind} {quoted(name)}", cure=cure)


def default_arch(images: Sequence[Image]) -> str:
    """amd64, unless MAAS has systems for other architectures only."""
    offered = {image.arch for image in images if _is_system(image)}
    return next((arch for arch in ARCHITECTURES if arch in offered), ARCHITECTURES[0])


def _distro_series(images: Sequence[Image], base: Base, arch: str, image_id: str | None) -> str:
    """The image's name as a deployment takes it."""
    offered = {_full(each.name) for each in images if each.arch == arch and _is_system(each)}
    uploaded = _full(f"{base.name}{base.channel}")
    wanted = [_full(image_id)] if image_id else [f"{base.name}/{base.series}", uploaded]
    if found := next((name for name in wanted if name in offered), None):
        return found
    cure = "sync it in MAAS" if base.name == "ubuntu" else f"upload one to MAAS as {uploaded}"
    raise NotFound(
        f"MAAS has no {arch} image {quoted(image_id) if image_id else f'of {base}'}",
        cure=f"it has {', '.join(sorted(offered)) or 'none'}" if image_id else cure,
    )


def _full(name: str) -> str:
    return name if "/" in name else _UPLOADED + name


def _is_system(image: Image) -> bool:
    """MAAS lists its boot loaders, for every architecture, among its images."""
    return not image.name.startswith(("grub-", "pxelinux/"))
