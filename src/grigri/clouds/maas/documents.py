"""The parts of MAAS's documents that the provider reads."""

from enum import IntEnum

from msgspec import Struct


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


RETURNING = (Status.RELEASING, Status.DISK_ERASING)


class Named(Struct):
    name: str


class User(Struct):
    username: str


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
