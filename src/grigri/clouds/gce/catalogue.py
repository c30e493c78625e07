"""What a region offers: zones, machine types, images and networks. Answers are kept a while."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from grigri.clouds.gce.api import Api, Document, last_part
from grigri.clouds.gce.images import find_image
from grigri.clouds.gce.machine_types import instance_type
from grigri.domain.errors import NotFound, quoted
from grigri.domain.instance_types import InstanceType

T = TypeVar("T")

_KEEP_SECONDS = 600.0


class Catalogue:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._kept: dict[tuple[str, ...], tuple[float, Any]] = {}

    def zones(self) -> dict[str, bool]:
        """Whether each is up."""
        return self._keep(("zones",), self._read_zones)

    def types(self, zone: str) -> list[InstanceType]:
        def read() -> list[InstanceType]:
            return [instance_type(each) for each in self._api.listed("machineTypes", zone=zone)]

        return self._keep(("types", zone), read)

    def image(self, image_id: str, arch: str) -> Document:
        return self._keep(("image", image_id, arch), lambda: find_image(self._api, image_id, arch))

    def attachment(self, network: str) -> dict[str, str]:
        """What a network interface must say to join a network in this region."""
        return self._keep(("network", network), lambda: self._read_attachment(network))

    def _keep(self, key: tuple[str, ...], read: Callable[[], T]) -> T:
        if key not in self._kept or self._kept[key][0] < time.monotonic():
            self._kept[key] = time.monotonic() + _KEEP_SECONDS, read()
        value: T = self._kept[key][1]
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
