"""Gives LXD's default profile a disk and a network, where it lacks them."""

import socket
from collections.abc import Iterable

from grigri.agent.containers.lxc import Lxc
from grigri.agent.containers.subnets import free_subnet, networks_in_use
from grigri.domain.errors import failing_to

_BRIDGE = "lxdbr0"


def complete_profile(lxc: Lxc, controller_addresses: Iterable[str]) -> str:
    """Returns the pool that holds containers' root disks."""
    with failing_to("set LXD up"):
        devices = lxc.get("profiles/default")["devices"].values()
        if not any(each["type"] == "nic" for each in devices):
            _add_network(lxc, controller_addresses)
        pools = [each["pool"] for each in devices if each.get("path") == "/"]
        return str(pools[0]) if pools else _add_disk(lxc)


def _add_disk(lxc: Lxc) -> str:
    pools = [str(each["name"]) for each in lxc.every("storage-pools")]
    pool = pools[0] if pools and "default" not in pools else "default"
    if not pools:
        lxc("storage", "create", pool, "dir")
    lxc("profile", "device", "add", "default", "root", "disk", "path=/", f"pool={pool}")
    return pool


def _add_network(lxc: Lxc, controller_addresses: Iterable[str]) -> None:
    if not any(each["name"] == _BRIDGE and each["managed"] for each in lxc.every("networks")):
        cure = f"run 'lxc network create {_BRIDGE} ipv4.address=CIDR ipv4.nat=true' there"
        subnet = free_subnet(networks_in_use(controller_addresses), socket.gethostname(), cure)
        settings = (f"ipv4.address={subnet[1]}/24", "ipv4.nat=true", "ipv6.address=none")
        lxc("network", "create", _BRIDGE, *settings)
    lxc("profile", "device", "add", "default", "eth0", "nic", "name=eth0", f"network={_BRIDGE}")
