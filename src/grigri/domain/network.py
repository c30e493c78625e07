"""A machine's network interfaces, as its agent sees them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NetworkInterface:
    mac_address: str
    addresses: tuple[str, ...]  # each with its prefix length, like 10.0.0.5/24
    is_up: bool = True
