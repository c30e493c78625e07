"""What a region offers: zones, machine types, images and networks. Answers are cached."""

import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from grigri.clouds.gce.api import Api, Json, last_part
from grigri.clouds.gce.machine_types import ARCHITECTURES, instance_type
from grigri.domain.bases import Base
from grigri.domain.errors import Conflict, Invalid, NotFound, Unsupported, quoted
from grigri.domain.instance_types import InstanceType

T = TypeVar("T")

_CACHE_SECONDS = 600.0
_IMAGE_ID = re.compile(
    r"(?:(?:https://[a-z.]+/compute/v1/)?projects/([-a-z0-9.:]+)/global/images/)?"
    r"(family/)?([a-z][-a-z0-9]{0,62})"
)


class Catalogue:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._cache: dict[tuple[str, ...], tuple[float, Any]] = {}

    def zones(self) -> dict[str, bool]:
        """Whether each is up."""
        return self._cached(("zones",), self._read_zones)

    def types(self, zone: str) -> list[InstanceType]:
        def read() -> list[InstanceType]:
            return [instance_type(each) for each in self._api.listed("machineTypes", zone=zone)]

        return self._cached(("types", zone), read)

    def image(self, image_id: str, arch: str) -> Json:
        return self._cached(
            ("image", image_id, arch), lambda: find_image(self._api, image_id, arch)
        )

    def attachment(self, network: str) -> dict[str, str]:
        """What a network interface must say to join a network in this region."""
        return self._cached(("network", network), lambda: self._read_attachment(network))

    def _cached(self, key: tuple[str, ...], read: Callable[[], T]) -> T:
        if key not in self._cache or self._cache[key][0] < time.monotonic():
            self._cache[key] = time.monotonic() + _CACHE_SECONDS, read()
        value: T = self._cache[key][1]
        return value

    def _read_zones(self) -> dict[str, bool]:
        everywhere, region = self._api.listed("zones"), self._api.region
        here = [zone for zone in everywhere if last_part(zone["region"]) == region]
        if not here:
            regions = ", ".join(sorted({last_part(zone["region"]) for zone in everywhere}))
            raise NotFound(f"GCE has no region {quoted(region)}", cure=f"use one of {regions}")
        return dict(sorted((zone["name"], zone["status"] == "UP") for zone in here))

    def _read_attachment(self, name: str) -> dict[str, str]:
        network = self._api.get("networks.get", network=name)
        if network is None:
            raise NotFound(
                f"the project {self._api.project} has no network {quoted(name)}",
                cure="set vpc-id to one from 'gcloud compute networks list'",
            )
        if network.get("autoCreateSubnetworks", True):
            return {"network": network["selfLink"]}
        usable = [
            subnet["selfLink"]
            for subnet in self._api.listed("subnetworks", region=self._api.region)
            if subnet["network"] == network["selfLink"]
            and subnet.get("purpose", "PRIVATE") in ("PRIVATE", "PRIVATE_RFC_1918")
            and subnet.get("stackType") != "IPV6_ONLY"
        ]
        if not usable:
            raise NotFound(
                f"the network {quoted(name)} has no subnet in {self._api.region}",
                cure="add one with 'gcloud compute networks subnets create'",
            )
        return {"network": network["selfLink"], "subnetwork": min(usable)}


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


def find_image(api: Api, image_id: str, arch: str) -> Json:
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
