"""The parts of LXD's documents that the provider reads. LXD writes an empty one as null."""

import re
from typing import Any

from msgspec import Struct, field

Devices = dict[str, dict[str, str]]

_INSTANCE_URL = re.compile(r"/1\.0/instances/([^/?]+)")


class Reply(Struct):
    type: str
    error: str = ""
    error_code: int = 0
    metadata: Any = None


class Operation(Struct):
    id: str
    description: str
    status: str
    err: str = ""
    resources: dict[str, list[str] | None] | None = None
    metadata: dict[str, Any] | None = None

    @property
    def instances(self) -> list[str]:
        """LXD 6.7 moved them from `resources.instances` to `resources.instance` or the metadata."""
        listed = (url for urls in (self.resources or {}).values() for url in urls or ())
        urls = [*listed, str((self.metadata or {}).get("entity_url"))]
        return sorted({found[1] for found in map(_INSTANCE_URL.match, urls) if found})


class Environment(Struct):
    architectures: list[str] = []
    driver: str = ""  # such as "lxc | qemu"
    server: str = "lxd"  # or "incus"
    server_clustered: bool = False
    server_name: str = ""
    server_version: str = ""


class Server(Struct):
    auth: str
    api_extensions: list[str] = []
    environment: Environment = field(default_factory=Environment)


class Member(Struct):
    server_name: str
    status: str


class Profile(Struct):
    devices: Devices | None = None


class Alias(Struct):
    name: str


class Address(Struct):
    address: str
    family: str
    scope: str


class Interface(Struct):
    addresses: list[Address] | None = None
    hwaddr: str = ""

    @property
    def global_addresses(self) -> list[str]:
        """IPv4 first."""
        ordered = sorted(self.addresses or [], key=lambda each: each.family)
        return [each.address for each in ordered if each.scope == "global"]


class State(Struct):
    network: dict[str, Interface] | None = None


class Guest(Struct):
    """An instance, as LXD describes it."""

    name: str
    status: str
    type: str = ""
    architecture: str = ""
    location: str = ""
    last_used_at: str = ""
    config: dict[str, str] | None = None  # absent when LXD could not load it for a listing
    expanded_config: dict[str, str] | None = None
    expanded_devices: Devices | None = None
    state: State | None = None


def root_disk(devices: Devices | None) -> tuple[str, dict[str, str]]:
    """The name and the settings of the root disk, which are empty if there is none."""
    for name, device in (devices or {}).items():
        if device.get("type") == "disk" and device.get("path") == "/":
            return name, device
    return "root", {}
