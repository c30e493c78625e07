"""The rules that a firewall needs for the ports of exposed applications."""

import ipaddress
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from grigri.domain.network import Exposure
from grigri.domain.ports import OpenPort, PortRange


@dataclass(frozen=True, order=True)
class IngressRule:
    ports: PortRange
    cidr: str


def rules_for(ports: PortRange, cidrs: Iterable[str]) -> set[IngressRule]:
    """Clouds list a range by its network address, so that is how it is sent and compared."""
    return {IngressRule(ports, str(ipaddress.ip_network(c.strip(), strict=False))) for c in cidrs}


def ingress_rules(
    ports: Iterable[OpenPort], exposed: Mapping[str, Exposure], subnets: Mapping[str, Sequence[str]]
) -> set[IngressRule]:
    """An endpoint's own exposure replaces the one for all. `subnets` are by space."""
    rules = set()
    for port in ports:
        own = exposed.get(port.endpoint, exposed.get("", Exposure()))
        for exposure in [own] if port.endpoint else exposed.values():
            in_spaces = [cidr for space in exposure.spaces for cidr in subnets.get(space, ())]
            rules |= rules_for(port.ports, (*exposure.cidrs, *in_spaces))
    return rules
