"""Subnets, the spaces that group them, and the addresses that a machine has in each."""

import re
from collections.abc import Iterable, Mapping
from ipaddress import ip_interface, ip_network

from grigri.domain.errors import Invalid, quoted
from grigri.domain.network import NetworkInterface

ALPHA = "alpha"


def check_space_name(name: str) -> str:
    if len(name) > 63 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Invalid(
            f"{quoted(name)} is not a valid space name",
            cure="use up to 63 lowercase letters, digits and single hyphens",
        )
    return name


def parse_cidrs(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({_parse_cidr(text.strip()) for text in texts}))


def _parse_cidr(text: str) -> str:
    try:
        if "/" in text and "%" not in text:
            return str(ip_network(text, strict=False))
    except ValueError:
        pass
    raise Invalid(f"{quoted(text)} is not a valid CIDR", cure="write it like 10.0.0.0/24")


def subnets_by_address(interfaces: Iterable[NetworkInterface]) -> dict[str, str]:
    return dict(_with_subnet(address) for each in interfaces for address in each.addresses)


def check_addresses(interfaces: Iterable[NetworkInterface]) -> None:
    subnets_by_address(interfaces)


def _with_subnet(address: str) -> tuple[str, str]:
    try:
        parsed = ip_interface(address)
    except ValueError:
        raise Invalid(f"{quoted(address)} is not an address like 10.0.0.5/24") from None
    return str(parsed.ip), str(parsed.network)


def spaces_by_address(
    interfaces: Iterable[NetworkInterface], spaces: Mapping[str, str]
) -> dict[str, str]:
    """`spaces` are by subnet; any other subnet is in alpha."""
    subnets = subnets_by_address(interfaces)
    return {address: spaces.get(subnet, ALPHA) for address, subnet in subnets.items()}


def parse_bindings(words: Iterable[str]) -> dict[str, str]:
    """Read "space" and "endpoint=space". The default space has the key ""."""
    bindings: dict[str, str] = {}
    for word in words:
        endpoint, _, space = word.rpartition("=")
        if bindings.setdefault(endpoint, space or ALPHA) != (space or ALPHA):
            which = f"endpoint {quoted(endpoint)}" if endpoint else "the default"
            raise Invalid(f"{which} is bound to two spaces", cure="keep one")
    return bindings
