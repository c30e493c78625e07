"""What a wished machine comes to on GCE, or why it cannot be had. Selecting makes nothing."""

import math
import re
from dataclasses import dataclass

from grigri.clouds.gce.catalogue import Catalogue, family_of
from grigri.clouds.gce.disks import checked_disk_type
from grigri.clouds.gce.machine_types import cheapest
from grigri.domain.cloud import MachineWish
from grigri.domain.errors import Conflict, Invalid, NotFound, Unavailable, Unsupported, quoted
from grigri.domain.instance_types import InstanceType
from grigri.domain.resource_tags import parse_resource_tags

_IGNORED = ("container", "cpu-power", "instance-role", "spaces", "tags", "virt-type")
_MAX_DISK_GIB = 65536


@dataclass(frozen=True)
class Selection:
    type: InstanceType
    zones: list[str]  # those that are allowed, are up and offer the type
    image: str
    disk_gib: int
    attachment: dict[str, str]


def select_machine(wish: MachineWish, catalogue: Catalogue) -> Selection:
    constraints = wish.constraints
    _check_labels(wish.settings.get("resource-tags", ""))
    if source := constraints.text("root-disk-source"):
        checked_disk_type(source)
    disk_gib = math.ceil((constraints.number("root-disk") or 0) / 1024)
    if disk_gib > _MAX_DISK_GIB:
        raise Invalid("a disk on GCE holds at most 64T", cure="ask for a smaller root-disk")
    offered = {zone: catalogue.types(zone) for zone in _allowed_zones(wish, catalogue.zones())}
    types = (each for listing in offered.values() for each in listing)
    chosen = cheapest(types, constraints, nests=wish.container == "kvm")
    image_id = constraints.text("image-id") or family_of(wish.base, chosen.arch)
    image = catalogue.image(image_id, chosen.arch)
    return Selection(
        chosen,
        [zone for zone in offered if any(each.name == chosen.name for each in offered[zone])],
        image["selfLink"],
        max(disk_gib, int(image["diskSizeGb"])),
        catalogue.attachment(wish.settings.get("vpc-id") or "default"),
    )


def warnings(wish: MachineWish) -> list[str]:
    ignored = [key for key in _IGNORED if wish.constraints.text(key)]
    return [f"the gce cloud ignores these constraints: {', '.join(ignored)}"] if ignored else []


def _allowed_zones(wish: MachineWish, is_up: dict[str, bool]) -> list[str]:
    zones = wish.constraints.names("zones")
    if unknown := [zone for zone in zones if zone not in is_up]:
        raise NotFound(
            f"this region has no zone {quoted(unknown[0])}", cure=f"use {', '.join(is_up)}"
        )
    if wish.directive is not None:
        placements = {f"zone={zone}": zone for zone in is_up}
        if wish.directive not in placements:
            raise Unsupported(
                f"the gce cloud has no placement {quoted(wish.directive)}",
                cure=f"it takes {', '.join(placements)}, machine ids and containers, "
                "such as 0, lxd or lxd:0",
            )
        if zones and placements[wish.directive] not in zones:
            raise Conflict(
                f"the placement {wish.directive} is outside the constraint zones={','.join(zones)}",
                cure="drop one of the two",
            )
        zones = [placements[wish.directive]]
    if up := [zone for zone in zones or is_up if is_up[zone]]:
        return up
    raise Unavailable(f"these zones are down: {', '.join(zones or is_up)}", cure="use another")


def _check_labels(resource_tags: str) -> None:
    for key, value in parse_resource_tags(resource_tags).items():
        if not re.fullmatch(r"[a-z][-_a-z0-9]{0,62}=[-_a-z0-9]{0,63}", f"{key}={value}"):
            raise Invalid(
                f"GCE cannot take {quoted(f'{key}={value}')} of resource-tags as a label",
                cure="use up to 63 lower-case letters, digits, - and _; start a key with a letter",
            )
