"""What a region offers. These listings seldom change, so each is kept for a few minutes."""

import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from grigri.clouds.ec2.api import Api, Json, filters
from grigri.clouds.ec2.types import instance_type
from grigri.domain.instance_types import InstanceType

_CACHE_SECONDS = 600.0


class Catalogue:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._cache: dict[str, tuple[float, list[Json]]] = {}

    def zones(self) -> list[str]:
        where = {"state": "available", "zone-type": "availability-zone"}
        reply = self._api.call("describe_availability_zones", Filters=filters(where))
        return sorted(zone["ZoneName"] for zone in reply.get("AvailabilityZones", ()))

    def vpcs(self) -> list[Json]:
        return self._api.listing("describe_vpcs", "Vpcs", {})

    def subnets(self, vpc: str) -> list[Json]:
        return self._api.listing("describe_subnets", "Subnets", {"vpc-id": vpc})

    def types(self) -> dict[str, InstanceType]:
        known = filter(None, map(instance_type, self._type_documents()))
        return {each.name: each for each in known}

    def type_document(self, name: str) -> Json:
        return next((each for each in self._type_documents() if each["InstanceType"] == name), {})

    def zones_by_type(self) -> dict[str, set[str]]:
        action, key = "describe_instance_type_offerings", "InstanceTypeOfferings"
        zones = defaultdict(set)
        for offering in self._listing(action, key, {}, LocationType="availability-zone"):
            zones[offering["InstanceType"]].add(offering["Location"])
        return zones

    def images(self, where: Mapping[str, str], **more: object) -> list[Json]:
        return self._listing("describe_images", "Images", {**where, "state": "available"}, **more)

    def _type_documents(self) -> list[Json]:
        return self._listing("describe_instance_types", "InstanceTypes", {}, page=100)

    def _listing(self, action: str, key: str, where: Mapping[str, str], **more: Any) -> list[Json]:
        """An empty one is not kept: what it lacks may be on its way."""
        question = repr((action, where, more))
        asked, found = self._cache.get(question, (0.0, []))
        if not found or time.monotonic() - asked > _CACHE_SECONDS:
            found = self._api.listing(action, key, where, **more)
            self._cache[question] = time.monotonic(), found
        return found
