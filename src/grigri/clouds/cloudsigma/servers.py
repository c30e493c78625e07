"""CloudSigma's document of a server: the one that a launch sends, and what one says of it."""

import base64
import secrets
from collections.abc import Mapping

from grigri.clouds import tags
from grigri.clouds.cloudsigma.api import Json
from grigri.clouds.protocol import Instance, InstanceState, LaunchSpec
from grigri.domain.errors import Invalid, quoted
from grigri.domain.instance_types import DEFAULT_ARCH, InstanceType

MIB = 2**20
MHZ_PER_CORE = 2000
_USER_DATA = "cloudinit-user-data"
_LONGEST_META_KEY = 32
_STATES: dict[str, InstanceState] = {
    "running": "running",
    "starting": "starting",
    "stopping": "stopping",
    "paused": "paused",
    "unavailable": "failed",
}


def check_tags(wanted: Mapping[str, str]) -> None:
    for key in wanted:
        if len(key) > _LONGEST_META_KEY:
            raise Invalid(
                f"the tag {quoted(key)} is past the limit of {_LONGEST_META_KEY} characters",
                cure="shorten it in the model's resource-tags",
            )


def new_server(controller: str, spec: LaunchSpec, kind: InstanceType, drive: str) -> Json:
    for_cloud_init = {
        _USER_DATA: base64.b64encode(spec.user_data.encode()).decode(),
        "base64_fields": _USER_DATA,
        "ssh_public_key": "",  # cloud-init's data source fails without this key
    }
    return {
        "name": spec.hostname,
        "cpu": kind.cores * MHZ_PER_CORE,
        "smp": kind.cores,
        "mem": kind.mem_mib * MIB,
        "vnc_password": secrets.token_urlsafe(12),
        "drives": [{"boot_order": 1, "dev_channel": "0:0", "device": "virtio", "drive": drive}],
        "nics": [{"ip_v4_conf": {"conf": "dhcp"}, "model": "virtio"}],
        "meta": tags.launch_tags(controller, spec) | for_cloud_init,
    }


def instance_of(server: Json) -> Instance:
    running = [nic["runtime"] for nic in server["nics"] if nic.get("runtime")]
    addresses = (nic[kind]["uuid"] for kind in ("ip_v4", "ip_v6") for nic in running if nic[kind])
    return Instance(
        server["uuid"],
        server["meta"].get(tags.TOKEN, ""),
        _STATES.get(server["status"], "stopped"),
        server["status"].capitalize(),
        tuple(addresses),
        {"arch": DEFAULT_ARCH, "cores": str(server["smp"]), "mem": f"{server['mem'] // MIB}M"},
    )
