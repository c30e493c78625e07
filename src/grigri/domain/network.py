"""A machine's network interfaces, and who may reach an application's ports."""

from grigri.domain.frozen import frozen


@frozen
class NetworkInterface:
    mac_address: str
    addresses: tuple[str, ...]  # each with its prefix length, like 10.0.0.5/24
    is_up: bool = True
    gateway: str = ""  # of the default IPv4 route, if that leaves by this interface


@frozen
class Exposure:
    """Who may reach the ports that an endpoint has open."""

    cidrs: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()
