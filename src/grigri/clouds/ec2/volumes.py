"""EBS volumes. Each is made in its instance's zone, and is found again by a tag of its name."""

import hashlib

from grigri.clouds.ec2.api import Api, Json, tagging, tags_of, wait_for
from grigri.clouds.ec2.catalogue import Catalogue
from grigri.clouds.ec2.ebs import volume_parameters
from grigri.clouds.ec2.instances import Instances, has_ended, zone_of
from grigri.clouds.named_locks import NamedLocks
from grigri.clouds.protocol import PermanentFailure, VolumeSpec
from grigri.clouds.tags import CONTROLLER, MACHINE, TOKEN

_NAME = "grigri-volume"
_LETTERS = "fghijklmnopqrstuvwxyz"  # Those before are for root disks and instance stores.
_NVME_LINK = "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_"


class EbsVolumes:
    def __init__(
        self, api: Api, controller: str, instances: Instances, catalogue: Catalogue
    ) -> None:
        self._api = api
        self._controller = controller
        self._instances = instances
        self._catalogue = catalogue
        self._locks = NamedLocks()

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        instance = wait_for(f"{instance_id} to start", lambda: self._started(instance_id))
        if not self._own(spec.name):
            self._create(spec, instance)
        with self._locks[instance_id]:
            attachment = wait_for(
                f"{spec.name} to attach", lambda: self._advance_attachment(spec.name, instance)
            )
        ebs = self._catalogue.type_document(instance["InstanceType"]).get("EbsInfo", {})
        # NVMe disks are numbered as they answer, whatever name was asked for.
        if ebs.get("NvmeSupport") == "required":
            return _NVME_LINK + str(attachment["VolumeId"]).replace("-", "")
        return str(attachment["Device"]).replace("/dev/sd", "/dev/xvd")

    def names(self) -> list[str]:
        return [tags_of(volume)[_NAME] for volume in self._own(None)]

    def detach(self, name: str, instance_id: str) -> None:
        def detached() -> bool:
            attachments = [
                attachment
                for volume in self._own(name)
                for attachment in _attachments(volume, instance_id)
            ]
            for attachment in attachments:
                if attachment["State"] == "attached":
                    self._api.call(
                        "detach_volume",
                        unless=["IncorrectState", "InvalidAttachment.NotFound"],
                        VolumeId=attachment["VolumeId"],
                        InstanceId=instance_id,
                    )
            return not attachments

        wait_for(f"{name} to detach", detached)

    def destroy(self, name: str | None = None) -> None:
        """With no name, all of this controller's."""

        def gone() -> bool:
            volumes = self._own(name)
            for volume in volumes:
                codes = ["InvalidVolume.NotFound", "IncorrectState", "VolumeInUse"]
                self._api.call("delete_volume", unless=codes, VolumeId=volume["VolumeId"])
            return not volumes

        wait_for(f"{name or 'the volumes'} to be out of use and deleted", gone)

    def disown(self, name: str) -> None:
        for volume in self._own(name):
            tags = [{"Key": CONTROLLER}]
            self._api.call("delete_tags", Resources=[volume["VolumeId"]], Tags=tags)

    def _own(self, name: str | None) -> list[Json]:
        where = {f"tag:{CONTROLLER}": self._controller}
        where |= {"tag-key": _NAME} if name is None else {f"tag:{_NAME}": name}
        listed = self._api.listing("describe_volumes", "Volumes", where, page=500)
        return [each for each in listed if each["State"] not in ("deleting", "deleted")]

    def _started(self, instance_id: str) -> Json | None:
        for instance in self._instances.held(instance_id=instance_id):
            if not has_ended(instance):
                return None if instance["State"]["Name"] == "pending" else instance
        raise PermanentFailure(f"the instance {instance_id} is gone")

    def _create(self, spec: VolumeSpec, instance: Json) -> None:
        inherited = {
            key: value
            for key, value in tags_of(instance).items()
            if key not in (MACHINE, TOKEN) and not key.startswith("aws:")
        }
        self._api.call(
            "create_volume",
            unless=(),
            ClientToken=hashlib.sha256(f"{self._controller}/{spec.name}".encode()).hexdigest(),
            AvailabilityZone=zone_of(instance),
            TagSpecifications=tagging(inherited | {"Name": spec.name, _NAME: spec.name}, "volume"),
            **volume_parameters(spec.attributes, spec.size_mib),
        )

    def _advance_attachment(self, name: str, instance: Json) -> Json | None:
        """Take the attachment a step on. Returns it once it is whole."""
        instance_id = instance["InstanceId"]
        for volume in self._own(name):
            _check_usable(volume, instance)
            for attachment in _attachments(volume, instance_id):
                return attachment if attachment["State"] == "attached" else None
            if volume["State"] == "available":
                self._api.call(
                    "attach_volume",
                    unless=["VolumeInUse"],
                    VolumeId=volume["VolumeId"],
                    InstanceId=instance_id,
                    Device=self._free_device(instance_id),
                )
        return None

    def _free_device(self, instance_id: str) -> str:
        taken = {
            mapping["DeviceName"].removeprefix("/dev/").removeprefix("sd").removeprefix("xvd")
            for instance in self._instances.held(instance_id=instance_id)
            for mapping in instance.get("BlockDeviceMappings", ())
        }
        for letter in _LETTERS:
            if letter not in taken:
                return f"/dev/sd{letter}"
        raise PermanentFailure(f"{instance_id} has {len(_LETTERS)} volumes, and takes no more")


def _attachments(volume: Json, instance_id: str) -> list[Json]:
    attachments = volume.get("Attachments", ())
    return [
        a for a in attachments if a.get("InstanceId") == instance_id and a["State"] != "detached"
    ]


def _check_usable(volume: Json, instance: Json) -> None:
    name, zone = volume["VolumeId"], volume["AvailabilityZone"]
    if volume["State"] == "error":
        raise PermanentFailure(f"EBS reports the volume {name} as failed")
    if zone != zone_of(instance):
        raise PermanentFailure(
            f"the volume {name} is in {zone}, and its machine in {zone_of(instance)}",
            cure=f"attach it to a unit that was placed with --to zone={zone}",
        )
