"""Choosing a subnet for a bridge from the host's routes. Nothing is probed."""

import contextlib
import json
import random
from collections.abc import Iterable, Iterator
from ipaddress import IPv4Network

from grigri.agent.containers.programs import run
from grigri.domain.errors import Conflict

_PRIVATE = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
_TRIES = 200


def free_subnet(
    taken: Iterable[IPv4Network], seed: str, cure: str = "narrow one of them"
) -> IPv4Network:
    """A private /24 beside those taken. The seed spreads hosts over different ones."""
    chance, avoided = random.Random(seed), list(taken)
    for block in map(IPv4Network, _PRIVATE):
        for _ in range(_TRIES):
            subnet = IPv4Network((block[chance.randrange(0, block.num_addresses, 256)], 24))
            if not any(map(subnet.overlaps, avoided)):
                return subnet
    raise Conflict("the host has routes to every private subnet", cure=cure)


def networks_in_use(controller_addresses: Iterable[str]) -> Iterator[IPv4Network]:
    routes = json.loads(run(["ip", "-json", "-4", "route", "show", "table", "all"]))
    hosts = (address.rpartition(":")[0] for address in controller_addresses)
    for text in (*(route["dst"] for route in routes), *hosts):
        with contextlib.suppress(ValueError):  # "default", a name, or IPv6
            network = IPv4Network(text)
            if network.prefixlen >= 8:  # wider ones are a VPN's default route
                yield network
