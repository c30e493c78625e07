"""Which AMI a machine boots. Anyone may publish any name, so a search always names the owner."""

import re

from grigri.clouds.ec2.api import Json
from grigri.clouds.ec2.catalogue import Catalogue
from grigri.clouds.ec2.types import ARCHITECTURES
from grigri.domain.bases import Base
from grigri.domain.errors import Invalid, NotFound, quoted

# Publishers' accounts, by the start of the region's name.
_OWNERS = {
    "ubuntu": {"us-gov-": "513442679011", "cn-": "837727238323", "": "099720109477"},
    "debian": {"": "136693071363"},
}


def official_image(catalogue: Catalogue, region: str, base: Base, arch: str) -> Json:
    name = {
        "ubuntu": f"ubuntu/images/hvm-ssd*/ubuntu-*-{base.channel}-{arch}-server-*",
        "debian": f"debian-{base.channel}-{arch}-2*",
    }.get(base.name)
    found = []
    if name:
        owner = next(who for start, who in _OWNERS[base.name].items() if region.startswith(start))
        found = catalogue.images({"name": name}, Owners=[owner])
    if not found:
        raise NotFound(
            f"{region} has no official image of {base} for {arch}",
            cure="choose another base, or name an AMI with the constraint image-id",
        )
    return max(found, key=lambda image: (image["CreationDate"], image["Name"]))


def named_image(catalogue: Catalogue, region: str, image_id: str) -> Json:
    if not re.fullmatch(r"ami-[0-9a-f]{8,17}", image_id):
        raise Invalid(f"{quoted(image_id)} is not an AMI's id", cure="write it like ami-0abc1234")
    for image in catalogue.images({"image-id": image_id}, IncludeDeprecated=True):
        if image.get("RootDeviceType") != "ebs" or image["Architecture"] not in ARCHITECTURES:
            raise Invalid(f"{image_id} is not an EBS-backed image for amd64 or arm64")
        return image
    raise NotFound(
        f"{region} has no image {image_id} that this account can use",
        cure="copy it to the region, or have it shared with the account",
    )
