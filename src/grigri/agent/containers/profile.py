"""Gives LXD's default profile a disk and a network, where it lacks them. Nothing is probed."""

import contextlib
import json
import random
import socket
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network

from grigri.agent.containers.lxc import Lxc, run
from grigri.domain.errors import Conflict, failing_to

_BRIDGE = "lxdbr0"
_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
_TRIES = 200


def complete_profile(lxc: Lxc, controller_addresses: Iterable[str]) -> str:
    """Returns the pool that holds containers' root disks."""
    with failing_to("set LXD up"):
        devices = lxc.get("profiles/default")["devices"].values()
        if not any(each["type"] == "nic" for each in devices):
            _add_network(lxc, controller_addresses)
        pools = [each["pool"] for each in devices if each.get("path") == "/"]
        return str(pools[0]) if pools else _add_disk(lxc)


def free_subnet(taken: Iterable[IPv4Network], seed: str) -> IPv4Network:
    """A private /24 beside those taken. The seed spreads hosts over different ones."""
    chance, avoided = random.Random(seed), list(taken)
    for block in map(IPv4Network, _PRIVATE):
        for _ in range(_TRIES):
            subnet = IPv4Network((block[chance.randrange(0, block.num_addresses, 256)], 24))
            if not any(map(subnet.overlaps, avoided)):
                return subnet
    raise Conflict(
        "the host has routes to every private subnet",
        cure=f"run 'lxc network create {_BRIDGE} ipv4.address=CIDR ipv4.nat=true' there",
    )


def _add_disk(lxc: Lxc) -> str:
    pools = [str(each["name"]) for each in lxc.every("storage-pools")]
    pool = pools[0] if pools and "default" not in pools else "default"
    if not pools:
        lxc("storage", "create", pool, "dir")
    lxc("profile", "device", "add", "default", "root", "disk", "path=/", f"pool={pool}")
    return pool


def _add_network(lxc: Lxc, controller_addresses: Iterable[str]) -> None:
    if not any(each["name"] == _BRIDGE and each["managed"] for each in lxc.every("networks")):
        subnet = free_subnet(_networks_in_use(controller_addresses), socket.gethostname())
        settings = (f"ipv4.address={subnet[1]}/24", "ipv4.nat=true", "ipv6.address=none")
        lxc("network", "create", _BRIDGE, *settings)
    lxc("profile", "device", "add", "default", "eth0", "nic", "name=eth0", f"network={_BRIDGE}")


def _networks_in_use(controller_addresses: Iterable[str]) -> Iterator[IPv4Network]:
    routes = json.loads(run(["ip", "-json", "-4", "route", "show", "table", "all"]))
    hosts = (address.rpartition(":")[0] for address in controller_addresses)
    for text in (*(route["dst"] for route in routes), *hosts):
        with contextlib.suppress(ValueError):  # "default", a name, or IPv6
            network = IPv4Network(text)
            if network.prefixlen >= 8:  # wider ones are a VPN's default route
                yield network
