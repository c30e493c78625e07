"""A launch as the document that asks for its instance, and an instance's document as `Instance`."""

import base64
import gzip
import re

from grigri.clouds import tags
from grigri.clouds.gce.api import Json, last_part
from grigri.clouds.gce.firewalls import machine_tag, model_tag
from grigri.clouds.gce.selection import Selection
from grigri.clouds.protocol import Instance, InstanceState, LaunchSpec, PermanentFailure
from grigri.domain.instance_types import InstanceType

MAX_METADATA_VALUE = 256 * 1024
# An instance that is being made is "incomplete": only its operation knows whether it will last.
_STATES: dict[str, InstanceState] = {
    "PENDING": "incomplete",
    "PROVISIONING": "incomplete",
    "STAGING": "incomplete",
    "REPAIRING": "starting",
    "RUNNING": "running",
    "PENDING_STOP": "stopping",
    "STOPPING": "stopping",
    "DEPROVISIONING": "stopping",
    "SUSPENDING": "paused",
    "SUSPENDED": "paused",
}
# Types with GPUs, those for HPC and bare metal. GCE refuses them the default, live migration.
_CANNOT_MIGRATE = r"(?:a[2-9]x?|g[2-9]|h[3-9]d?)-.*|.*-metal"


def instance_request(spec: LaunchSpec, selection: Selection, zone: str, controller: str) -> Json:
    labels = tags.launch_tags(controller, spec)
    disk = {"sourceImage": selection.image, "diskSizeGb": str(selection.disk_gib), "labels": labels}
    if source := spec.constraints.text("root-disk-source"):
        disk["diskType"] = f"zones/{zone}/diskTypes/{source}"
    interface: Json = dict(selection.attachment)
    if spec.constraints.text("allocate-public-ip") != "false":
        interface["accessConfigs"] = [{"name": "external-nat", "type": "ONE_TO_ONE_NAT"}]
    request: Json = {
        # The token in the name stops a second instance even when the requestId is forgotten.
        "name": f"{spec.hostname[:50]}-{spec.token[:8]}",
        "machineType": f"zones/{zone}/machineTypes/{selection.type.name}",
        "labels": labels,
        "tags": {"items": [machine_tag(spec.token), model_tag(spec.model_uuid)]},
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": disk}],
        "networkInterfaces": [interface],
        "metadata": {"items": _metadata(spec.user_data)},
    }
    if re.fullmatch(_CANNOT_MIGRATE, selection.type.name):
        request["scheduling"] = {"onHostMaintenance": "TERMINATE", "automaticRestart": True}
    if spec.container == "kvm":
        request["advancedMachineFeatures"] = {"enableNestedVirtualization": True}
    return request


def describe(found: Json, kind: InstanceType | None) -> Instance:
    interfaces = found.get("networkInterfaces", [])
    public = [nat.get("natIP") for each in interfaces for nat in each.get("accessConfigs", [])]
    private = [each.get("networkIP") for each in interfaces]
    hardware = kind.hardware if kind else {}
    for disk in found.get("disks", []):
        if disk.get("boot") and "diskSizeGb" in disk:
            hardware["root-disk"] = f"{int(disk['diskSizeGb']) * 1024}M"
    return Instance(
        found["name"],
        found["labels"].get(tags.TOKEN, ""),
        _STATES.get(found["status"], "stopped"),
        found.get("statusMessage") or found["status"],
        tuple(filter(None, public + private)),
        hardware | {"availability-zone": last_part(found["zone"])},
    )


def _metadata(user_data: str) -> list[dict[str, str]]:
    packed = base64.b64encode(gzip.compress(user_data.encode(), mtime=0)).decode()
    if len(packed) > MAX_METADATA_VALUE:
        raise PermanentFailure(
            f"the user data is {len(packed)} bytes when packed, and GCE takes {MAX_METADATA_VALUE}",
            cure="shorten the model's cloudinit-userdata",
        )
    return [{"key": "user-data", "value": packed}, {"key": "user-data-encoding", "value": "base64"}]
