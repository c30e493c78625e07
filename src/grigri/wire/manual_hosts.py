"""Registering a manual host, with what the client has found out about it."""

from dataclasses import field

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest

# In a host's credential once the host has been released, and its key may have been taken out.
REVOKING = "revoking"


@frozen
class HostFacts:
    user: str
    address: str  # a host name or an IP address
    port: int
    host_keys: tuple[str, ...]
    base: str
    python: str
    hardware: dict[str, str]  # arch, cores and mem


@frozen
class IntroduceHost(ModelRequest[None]):
    """Make an `ssh:` placement usable. It is refused unless the controller can log in."""

    directive: str
    facts: HostFacts
    public_key: str  # its kind and data, with no comment
    private_key: str = field(repr=False)
