"""Turns a wish into a type, an image, a root disk and subnets, or refuses it. Nothing is made."""

import contextlib
import math
from dataclasses import dataclass, replace

from grigri.clouds.ec2.api import Json
from grigri.clouds.ec2.catalogue import Catalogue
from grigri.clouds.ec2.images import named_image, official_image
from grigri.clouds.ec2.placement import subnets_by_zone
from grigri.clouds.ec2.types import ARCHITECTURES, nests
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Conflict, Invalid, Unsupported, quoted
from grigri.domain.instance_types import InstanceType, choose_type

_ROOT_SOURCES = {
    **dict.fromkeys(["ebs", "ebs-ssd", "ssd", "gp2"], "gp2"),
    "gp3": "gp3",
    **dict.fromkeys(["magnetic", "standard"], "standard"),
}
_LEAST_ROOT_GIB = 8


@dataclass(frozen=True)
class Selection:
    type: InstanceType
    image: str
    root_disk: Json
    subnets: dict[str, Json]  # by zone; never empty
    nested: bool


def select_machine(catalogue: Catalogue, region: str, wish: MachineWish) -> Selection:
    constraints, image = wish.constraints, None
    if (arch := constraints.text("arch")) and arch not in ARCHITECTURES.values():
        raise Unsupported(f"EC2 has no {arch} machines", cure="use arch=amd64 or arch=arm64")
    if constraints.text("instance-role") == "auto":
        raise Unsupported(
            "grigri makes no IAM role, so it has no instance-role=auto",
            cure="make an instance profile, and give its name",
        )
    subnets = subnets_by_zone(catalogue, wish)
    if image_id := constraints.text("image-id"):
        image = named_image(catalogue, region, image_id)
        own = ARCHITECTURES[image["Architecture"]]
        if arch not in (None, own):
            raise Conflict(f"the image {image_id} is {own}, not {arch}", cure="drop arch=")
        constraints = Constraints(constraints.values | {"arch": own})
    offered = catalogue.zones_by_type()
    known = catalogue.types().values()
    near = [each for each in known if offered[each.name] & subnets.keys()]
    chosen = choose_type(known if constraints.text("instance-type") else near, constraints)
    if chosen not in near:
        raise Conflict(
            f"{chosen.name} is not offered in {', '.join(subnets)}",
            cure="choose another type or zone",
        )
    if wish.container == "kvm" and not chosen.virtualises:
        raise _cannot_virtualise(chosen, near)
    image = image or official_image(catalogue, region, wish.base, chosen.arch)
    return Selection(
        chosen,
        image["ImageId"],
        _root_disk(image, constraints),
        {zone: subnet for zone, subnet in subnets.items() if zone in offered[chosen.name]},
        nested=wish.container == "kvm" and nests(catalogue.type_document(chosen.name)),
    )


def free_plan_wish(catalogue: Catalogue, wish: MachineWish, refused: Selection) -> MachineWish:
    """The same wish, with the cheapest type that meets it and that AWS's Free plan allows."""
    offered = catalogue.zones_by_type()
    eligible = [
        each
        for each in catalogue.types().values()
        if catalogue.type_document(each.name).get("FreeTierEligible")
        and each.arch == refused.type.arch
        and offered[each.name] & refused.subnets.keys()
    ]
    wanted = wish.constraints.values | {"arch": refused.type.arch}
    with contextlib.suppress(Invalid):
        chosen = choose_type(eligible, Constraints(wanted))
        if chosen != refused.type:
            return replace(wish, constraints=Constraints(wanted | {"instance-type": chosen.name}))
    cure = "upgrade the account's plan"
    if names := sorted(each.name for each in eligible if each != refused.type):
        cure += f", or ask for no more than one of these has: {', '.join(names)}"
    raise PermanentFailure(
        f"this AWS account is on the Free plan, which does not allow {refused.type.name}", cure=cure
    )


def _cannot_virtualise(chosen: InstanceType, others: list[InstanceType]) -> Unsupported:
    """One that can may cost a hundred times as much, so it is named and not taken."""
    able = [
        each
        for each in others
        if each.virtualises and each.arch == chosen.arch and each.mem_mib >= chosen.mem_mib
    ]
    cure = "use an lxd container"
    if able:
        cure += f", or the constraint instance-type={min(able, key=lambda it: it.cost).name}"
    return Unsupported(
        f"the instance type {chosen.name} cannot virtualise, so it cannot host a kvm container",
        cure=cure,
    )


def _root_disk(image: Json, constraints: Constraints) -> Json:
    """A block device mapping. It is never smaller than the image, and ends with its instance."""
    device = image["RootDeviceName"]
    own = [each for each in image.get("BlockDeviceMappings", ()) if each["DeviceName"] == device]
    sizes = [each["Ebs"]["VolumeSize"] for each in own]
    size = max(_LEAST_ROOT_GIB, math.ceil((constraints.number("root-disk") or 0) / 1024), *sizes)
    disk: Json = {"VolumeSize": size, "DeleteOnTermination": True}
    if source := constraints.text("root-disk-source"):
        if source not in _ROOT_SOURCES:
            raise Invalid(
                f"EC2 has no root-disk-source {quoted(source)}",
                cure=f"use {', '.join(_ROOT_SOURCES)}",
            )
        disk["VolumeType"] = _ROOT_SOURCES[source]
    return {"DeviceName": device, "Ebs": disk}
