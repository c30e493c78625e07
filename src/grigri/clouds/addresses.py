"""Where a cloud's machines reach a controller, which may know itself only by a loopback address."""

import socket
from collections.abc import Iterable, Sequence

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.loopback import is_on_loopback


def reachable_addresses(
    public: Sequence[str],
    *,
    bridges: Iterable[str] = (),
    server: str | None = None,
    cure: str = "bootstrap without --here, so that the controller runs in that cloud",
) -> list[str]:
    """First come this host's addresses on the machines' `bridges`, and towards their `server`."""
    near = [address for address in bridges if _source_towards(address) == address]
    if server and (source := _source_towards(server)):
        near.append(source)
    ports = [address.rpartition(":")[2] for address in public]
    candidates = [*(f"{host}:{port}" for host in near for port in ports), *public]
    if usable := [address for address in dict.fromkeys(candidates) if not is_on_loopback(address)]:
        return usable
    raise PermanentFailure("the controller has no address that its machines can reach", cure=cure)


def _source_towards(host: str) -> str | None:
    """The IPv4 address that this host would speak from. Nothing is sent."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.connect((host, 9))
        except OSError:
            return None
        return str(probe.getsockname()[0])
