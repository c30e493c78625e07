"""The parts of MAAS's documents that the provider reads, and a node as an `Instance`."""

from enum import IntEnum

from msgspec import Struct

from grigri.clouds.protocol import Instance, InstanceState


class Status(IntEnum):
    DEPLOYED = 6
    BROKEN = 8
    DEPLOYING = 9
    ALLOCATED = 10
    RELEASING = 12
    FAILED_RELEASING = 13
    DISK_ERASING = 14
    FAILED_DISK_ERASING = 15
    RESCUE_MODE = 16
    ENTERING_RESCUE_MODE = 17
    EXITING_RESCUE_MODE = 19


RELEASING = (Status.RELEASING, Status.DISK_ERASING)


class Named(Struct):
    name: str


class User(Struct):
    username: str


class Power(Struct):
    state: str  # on, off, unknown or error


class Subnet(Struct):
    cidr: str
    space: str | None = None


class Space(Struct):
    id: int
    name: str
    subnets: list[Subnet] = []


class Image(Struct):
    name: str  # "ubuntu/noble", or a bare name if it was uploaded
    architecture: str  # "amd64/generic"

    @property
    def arch(self) -> str:
        return self.architecture.partition("/")[0]


class Link(Struct):
    ip_address: str | None = None
    subnet: Subnet | None = None


class Interface(Struct):
    links: list[Link] = []


class Node(Struct):
    system_id: str
    hostname: str
    fqdn: str
    status: int
    status_name: str
    zone: Named
    status_message: str | None = None  # its latest event
    error_description: str | None = None  # why it was marked broken
    owner: str | None = None
    locked: bool = False
    architecture: str | None = None
    cpu_count: int = 0
    memory: int = 0  # MiB
    power_state: str = "unknown"
    tag_names: list[str] = []
    ip_addresses: list[str] = []
    boot_interface: Interface | None = None
    interface_set: list[Interface] = []
    workload_annotations: dict[str, str] = {}

    @property
    def arch(self) -> str:
        return (self.architecture or "").partition("/")[0]


class Event(Struct):
    id: int
    type: str
    description: str


class Events(Struct):
    events: list[Event]  # the newest first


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
