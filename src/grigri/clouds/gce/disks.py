"""Persistent disks as volumes. A disk is made in its first instance's zone, and stays there."""

import contextlib
import math
from collections.abc import Callable

from grigri.clouds import tags
from grigri.clouds.gce.api import Api, Json, last_part
from grigri.clouds.gce.failures import Exists, Missing
from grigri.clouds.protocol import PermanentFailure, VolumeSpec
from grigri.domain.errors import Invalid, quoted

_TYPES = ("pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced")
# The cheapest type that a series of machines can attach, where that is not pd-standard.
_TYPE_BY_SERIES = {
    **dict.fromkeys(("a3", "c3", "c3d", "g2", "h3", "m3", "z3"), "pd-balanced"),
    **dict.fromkeys(
        ("a4", "a4x", "c4", "c4a", "c4d", "g4", "h4d", "m4", "n4", "n4a", "n4d", "x4"),
        "hyperdisk-balanced",
    ),
}
_LEAST_GIB = 10


def checked_disk_type(name: str) -> str:
    if name not in _TYPES:
        raise Invalid(f"{quoted(name)} is not a disk type on GCE", cure=f"use {', '.join(_TYPES)}")
    return name


class Disks:
    def __init__(self, api: Api, controller: str, own: Callable[[str, str], Json | None]) -> None:
        """`own` gives this controller's "instance" or "disk" of a name, in whichever zone."""
        self._api = api
        self._controller = controller
        self._own = own

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        instance = self._own("instance", instance_id)
        if instance is None:
            raise PermanentFailure(f"GCE has no instance {instance_id} of this controller's")
        zone = last_part(instance["zone"])
        disk = self._own("disk", spec.name) or self._create(spec, instance)
        if last_part(disk["zone"]) != zone:
            raise PermanentFailure(
                f"the disk {spec.name} is in {last_part(disk['zone'])}, and the machine in {zone}",
                cure=f"use a machine that was added with zone={last_part(disk['zone'])}",
            )
        if not _holds(instance, spec.name):
            body = {"source": disk["selfLink"], "deviceName": spec.name, "autoDelete": False}
            self._api.change("instances.attachDisk", zone=zone, instance=instance_id, body=body)
        return f"/dev/disk/by-id/google-{spec.name}"

    def names(self) -> list[str]:
        disks = self._api.labelled("disks", {tags.CONTROLLER: self._controller})
        return [disk["name"] for disk in disks if tags.TOKEN not in disk["labels"]]  # no boot disk

    def detach(self, name: str, instance_id: str) -> None:
        instance = self._own("instance", instance_id)
        if instance and _holds(instance, name):
            where = {"zone": last_part(instance["zone"]), "instance": instance_id}
            with contextlib.suppress(Missing):
                self._api.change("instances.detachDisk", deviceName=name, **where)

    def destroy(self, name: str) -> None:
        if disk := self._own("disk", name):
            self._api.delete("disk", [disk])

    def disown(self, name: str) -> None:
        if disk := self._own("disk", name):
            labels = {key: text for key, text in disk["labels"].items() if key != tags.CONTROLLER}
            body = {"labels": labels, "labelFingerprint": disk["labelFingerprint"]}
            zone = last_part(disk["zone"])
            self._api.change("disks.setLabels", zone=zone, resource=name, body=body)

    def _create(self, spec: VolumeSpec, instance: Json) -> Json:
        zone = last_part(instance["zone"])
        labels = instance["labels"]
        body = {
            "name": spec.name,
            "sizeGb": str(max(_LEAST_GIB, math.ceil(spec.size_mib / 1024))),
            "type": f"zones/{zone}/diskTypes/{_pool_disk_type(spec.attributes, instance)}",
            "labels": {key: labels[key] for key in labels.keys() - {tags.MACHINE, tags.TOKEN}},
        }
        with contextlib.suppress(Exists):
            self._api.change("disks.insert", zone=zone, body=body)
        if disk := self._own("disk", spec.name):
            return disk
        raise PermanentFailure(f"the disk {spec.name} in {zone} is not this controller's")


def _pool_disk_type(attributes: dict[str, str], instance: Json) -> str:
    if unknown := sorted(attributes.keys() - {"disk-type", "type"}):
        raise Invalid(f"a gce pool has no attribute {quoted(unknown[0])}", cure="use disk-type")
    if named := attributes.get("disk-type") or attributes.get("type"):
        return checked_disk_type(named)
    if (machine := last_part(instance["machineType"])).endswith("-metal"):
        return "hyperdisk-balanced"
    return _TYPE_BY_SERIES.get(machine.partition("-")[0], "pd-standard")


def _holds(instance: Json, disk: str) -> bool:
    return any(last_part(each.get("source", "")) == disk for each in instance.get("disks", []))
