"""The image that a machine boots: the newest of its base's family, or the one that is named."""

import re

from grigri.clouds.gce.api import Api, Document
from grigri.clouds.gce.machine_types import ARCHITECTURES
from grigri.domain.bases import Base
from grigri.domain.errors import Conflict, Invalid, NotFound, Unsupported, quoted

_IMAGE_ID = re.compile(
    r"(?:(?:https://[a-z.]+/compute/v1/)?projects/([-a-z0-9.:]+)/global/images/)?"
    r"(family/)?([a-z][-a-z0-9]{0,62})"
)


def family_of(base: Base, arch: str) -> str:
    """Canonical's family for a base, as an image-id."""
    if base.name != "ubuntu" or not re.fullmatch(r"[0-9][02468]\.04", base.channel):
        raise Unsupported(
            f"GCE has no official image of {base} with cloud-init",
            cure="use an Ubuntu LTS, or name an image that has cloud-init with image-id=",
        )
    suffix = "" if arch == "amd64" and base.channel < "24.04" else f"-{arch}"
    family = f"ubuntu-{base.channel.replace('.', '')}-lts{suffix}"
    return f"projects/ubuntu-os-cloud/global/images/family/{family}"


def find_image(api: Api, image_id: str, arch: str) -> Document:
    if not (match := _IMAGE_ID.fullmatch(image_id)):
        raise Invalid(
            f"{quoted(image_id)} is not an image-id on GCE",
            cure="write NAME or family/NAME, after projects/PROJECT/global/images/ if need be",
        )
    project, is_family, name = match[1] or api.project, match[2], match[3]
    if is_family:
        image = api.get("images.getFromFamily", project=project, family=name)
    else:
        image = api.get("images.get", project=project, image=name)
    if image is None:
        raise NotFound(
            f"GCE has no image {quoted(image_id)}", cure="see 'gcloud compute images list'"
        )
    if (own := ARCHITECTURES.get(image.get("architecture", ""), arch)) != arch:
        raise Conflict(f"the image {quoted(image_id)} is {own}, not {arch}", cure=f"add arch={own}")
    return image
