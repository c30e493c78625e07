"""Port ranges in Juju's syntax (80/tcp, 8000-8099/udp, icmp), and their ingress rules."""

import ipaddress
import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.domain.frozen import frozen
from grigri.domain.network import Exposure


@dataclass(frozen=True, order=True)
class PortRange:
    protocol: str
    first: int
    last: int

    def __post_init__(self) -> None:
        if self.protocol == "icmp":
            if (self.first, self.last) != (-1, -1):
                raise Invalid('protocol "icmp" doesn\'t support any ports')
        elif self.protocol not in ("tcp", "udp"):
            raise Invalid(
                f'invalid protocol {quoted(self.protocol)}, expected "tcp", "udp", or "icmp"'
            )
        elif self.first > self.last:
            raise Invalid(f"invalid port range {self}")
        elif self.first < 0 or self.last > 65535:
            bounds = f"{self.first}-{self.last}"
            raise Invalid(f"port range bounds must be between 0 and 65535, got {bounds}")

    def __str__(self) -> str:
        if self.protocol == "icmp":
            return "icmp"
        ports = str(self.first) if self.first == self.last else f"{self.first}-{self.last}"
        return f"{ports}/{self.protocol}"

    def overlaps(self, other: "PortRange") -> bool:
        same = self.protocol == other.protocol != "icmp"
        return same and self.first <= other.last and other.first <= self.last


@dataclass(frozen=True, order=True)
class OpenPort:
    ports: PortRange
    endpoint: str = ""  # empty: every endpoint


_END = attrgetter("protocol", "last")


@dataclass
class PortSet:
    """A unit's open ports, kept in order. No two of its ranges overlap."""

    _ranges: list[PortRange] = field(default_factory=list)
    _endpoints: dict[PortRange, set[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, opened: Iterable[OpenPort]) -> "PortSet":
        found = cls()
        for each in opened:
            found.set_endpoints(each.ports, found.endpoints(each.ports) | {each.endpoint})
        return found

    def __iter__(self) -> Iterator[OpenPort]:
        return (OpenPort(p, name) for p in self._ranges for name in sorted(self._endpoints[p]))

    def endpoints(self, ports: PortRange) -> set[str]:
        return self._endpoints.get(ports, set())

    def set_endpoints(self, ports: PortRange, endpoints: set[str]) -> None:
        """With none, the range is closed."""
        if self._endpoints.pop(ports, None):
            del self._ranges[bisect_left(self._ranges, _END(ports), key=_END)]
        if endpoints:
            self._endpoints[ports] = endpoints
            insort(self._ranges, ports, key=_END)

    def overlapping(self, ports: PortRange) -> PortRange | None:
        """The first of its ranges that overlaps this one."""
        index = bisect_left(self._ranges, (ports.protocol, ports.first), key=_END)
        return next(
            (held for held in self._ranges[index : index + 1] if held.overlaps(ports)), None
        )


def parse_port_range(text: str) -> PortRange:
    if text.lower() == "icmp":
        return PortRange("icmp", -1, -1)
    match = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?(?:/(\w+))?", text.lower())
    if not match:
        raise Invalid(f"invalid port {quoted(text)}", cure="write it like 80/tcp or 8000-8099/udp")
    return PortRange(match[3] or "tcp", int(match[1]), int(match[2] or match[1]))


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


@frozen
class PortForward:
    local: int  # 0 for any that is free
    remote: int


def parse_forwards(words: Iterable[str]) -> list[PortForward]:
    """Each is PORT, LOCAL:PORT or :PORT."""
    forwards: list[PortForward] = []
    for word in words:
        local, colon, remote = word.rpartition(":")
        with failing_to(f"forward {quoted(word)}"):
            port = parse_port_number(remote)
            here = port if not colon else 0 if local in ("", "0") else parse_port_number(local)
        if here and any(each.local == here for each in forwards):
            raise Invalid(f"local port {here} is given twice", cure="give one as LOCAL:PORT")
        forwards.append(PortForward(here, port))
    return forwards


def parse_port_number(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) <= 65535):
        raise Invalid(f"{quoted(text)} is not a port", cure="give a number from 1 to 65535")
    return int(text)
