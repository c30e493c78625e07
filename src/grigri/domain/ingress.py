"""The rules that a firewall needs for the ports of exposed applications."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from grigri.domain.network import Exposure
from grigri.domain.ports import OpenPort, PortRange


@dataclass(frozen=True, order=True)
class IngressRule:
    ports: PortRange
    cidr: str


def ingress_rules(
    ports: Iterable[OpenPort], exposed: Mapping[str, Exposure], subnets: Mapping[str, Sequence[str]]
) -> set[IngressRule]:
    """An endpoint's own exposure replaces the one for all. `subnets` are by space."""
    rules = set()
    for port in ports:
        own = exposed.get(port.endpoint, exposed.get("", Exposure()))
        for exposure in [own] if port.endpoint else exposed.values():
            in_spaces = [cidr for space in exposure.spaces for cidr in subnets.get(space, ())]
            rules |= {IngressRule(port.ports, cidr) for cidr in (*exposure.cidrs, *in_spaces)}
    return rules
