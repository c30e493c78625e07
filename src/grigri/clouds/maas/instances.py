"""A node as the controller sees it."""

from grigri.clouds.maas.documents import Node, Status
from grigri.clouds.protocol import Instance, InstanceState

_STATES: dict[int, InstanceState] = {
    Status.ALLOCATED: "incomplete",
    Status.DEPLOYING: "starting",
    Status.DEPLOYED: "running",
    Status.RELEASING: "releasing",
    Status.DISK_ERASING: "releasing",
    Status.ENTERING_RESCUE_MODE: "paused",
    Status.RESCUE_MODE: "paused",
    Status.EXITING_RESCUE_MODE: "paused",
}


def describe(node: Node, token: str) -> Instance:
    state = _STATES.get(node.status, "failed")
    message = f"{node.status_name} on {node.hostname}"
    if state == "running" and node.power_state == "off":
        state = "stopped"
    elif node.status == Status.BROKEN:
        message += f": {node.error_description}" if node.error_description else ""
    elif state in ("starting", "failed") and node.status_message not in (None, node.status_name):
        message += f": {node.status_message}"
    return Instance(node.system_id, token, state, message, _addresses(node), _hardware(node))


def _addresses(node: Node) -> tuple[str, ...]:
    """Those on the network that it boots from come first, and IPv4 before IPv6."""
    booting = {link.ip_address for link in node.boot_interface.links} if node.boot_interface else ()
    return tuple(sorted(node.ip_addresses, key=lambda each: (each not in booting, ":" in each)))


def _hardware(node: Node) -> dict[str, str]:
    return {
        "arch": node.arch,
        "cores": str(node.cpu_count),
        "mem": f"{node.memory}M",
        **({"tags": ",".join(node.tag_names)} if node.tag_names else {}),
        "availability-zone": node.zone.name,
    }
