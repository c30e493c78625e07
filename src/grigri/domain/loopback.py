"""Whether a name or an address leads whoever uses it back to their own host."""

from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    """Nothing is looked up. An IPv6 address may be in brackets."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rstrip(".").rpartition(".")[2] == "localhost"


def is_on_loopback(address: str) -> bool:
    """For a "host:port"."""
    return is_loopback(address.rpartition(":")[0])
