"""Between grigri's terms and LXD's: the request that creates an instance, and what it became."""

import re

from grigri.clouds.lxd.documents import Guest, Profile, root_disk
from grigri.clouds.protocol import Instance, InstanceState, LaunchSpec
from grigri.domain.bases import juju_arch
from grigri.domain.lxd_config import TOKEN_KEY, instance_config, root_disk_settings

_CONTROLLER = "user.grigri-controller"

_STATES: dict[str, InstanceState] = {
    "Running": "running",
    "Ready": "running",
    "Starting": "starting",
    "Stopping": "stopping",
    "Freezing": "paused",
    "Frozen": "paused",
    "Error": "failed",
}
_NEVER = ("1970-", "0001-")


def creation(
    spec: LaunchSpec, controller: str, source: dict[str, str], profile: Profile
) -> dict[str, object]:
    constraints = spec.constraints
    kind = constraints.text("virt-type") or "container"
    config = {
        **instance_config(spec.token, spec.user_data, constraints, virtual=kind != "container"),
        _CONTROLLER: controller,
        "user.grigri-model": spec.model_uuid,
        "user.grigri-machine": spec.machine,
    }
    disk = root_disk_settings(constraints)
    disk_name, usual_disk = root_disk(profile.devices)
    return {
        "name": spec.hostname,
        "type": kind,
        "instance_type": constraints.text("instance-type") or "",
        "source": source,
        "config": config,
        "devices": {disk_name: usual_disk | disk} if disk else {},
    }


def token_of(guest: Guest, controller: str) -> str | None:
    """None if the instance is not this controller's."""
    config = guest.config or {}
    return config.get(TOKEN_KEY) if config.get(_CONTROLLER) == controller else None


def describe(guest: Guest, *, launching: bool = False) -> Instance:
    """`launching` says that LXD is creating or starting it, when its status means little."""
    state, message = _STATES.get(guest.status, "stopped"), guest.status
    if state != "running" and (launching or guest.last_used_at.startswith(_NEVER)):
        state, message = "incomplete", "Not started yet"
    token = (guest.config or {})[TOKEN_KEY]
    return Instance(guest.name, token, state, message, _addresses(guest), _hardware(guest))


def _addresses(guest: Guest) -> tuple[str, ...]:
    """Those of the interfaces that LXD gave it. A bridge made inside it leads nowhere."""
    given = {value for key, value in (guest.config or {}).items() if key.endswith(".hwaddr")}
    given |= {each.get("hwaddr", "").lower() for each in (guest.expanded_devices or {}).values()}
    interfaces = (guest.state.network if guest.state else None) or {}
    return tuple(
        address
        for _, interface in sorted(interfaces.items())
        if interface.hwaddr and interface.hwaddr in given
        for address in interface.global_addresses
    )


def _hardware(guest: Guest) -> dict[str, str]:
    """What has no limit is left out."""
    config, (_, disk) = guest.expanded_config or {}, root_disk(guest.expanded_devices)
    cores = config.get("limits.cpu", "")
    hardware = {
        "arch": juju_arch(guest.architecture),
        "cores": cores if cores.isdigit() else "",  # It may also be a list of CPUs.
        "mem": _mebibytes(config.get("limits.memory", "")),
        "root-disk": _mebibytes(disk.get("size", "")),
        "availability-zone": "" if guest.location == "none" else guest.location,
        "virt-type": guest.type,
    }
    return {key: value for key, value in hardware.items() if value}


def _mebibytes(size: str) -> str:
    match = re.fullmatch(r"([0-9]+) ?([MGT])(i?)B", size)
    if not match:
        return ""
    unit = (1024 if match[3] else 1000) ** (2 + "MGT".index(match[2]))
    return f"{int(match[1]) * unit >> 20}M"
