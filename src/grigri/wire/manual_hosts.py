"""Registering a manual host, with what the client has found out about it."""

from dataclasses import field

from grigri.domain.frozen import frozen
from grigri.wire.requests import ModelRequest

# In a host's credential once the host has been released, and its key may have been taken out.
REVOKING = "revoking"
# The launch token, in the credential of a host that its client sets up. That holds no key.
CLIENTS_LAUNCH = "clients-launch"
INSTANCE_PREFIX = "manual:"  # before the address, in the id of a host's instance
LAUNCHED = "Manually provisioned machine"  # the status of a host's instance


@frozen
class HostFacts:
    user: str
    address: str  # a host name or an IP address
    port: int
    host_keys: tuple[str, ...]
    base: str
    python: str | None
    hardware: dict[str, str]  # arch, cores and mem


@frozen
class IntroduceHost(ModelRequest[None]):
    """Make an `ssh:` placement usable. It is refused unless the controller can log in."""

    directive: str
    facts: HostFacts
    public_key: str  # its kind and data, with no comment
    private_key: str = field(repr=False)


@frozen
class AddManualMachine(ModelRequest[str]):
    """Add a host that the client sets up itself, as Juju's does. Replies with the machine's id."""

    address: str
    base: str
    hardware: dict[str, str]
    nonce: str = field(repr=False)  # proves later who added it


@frozen
class GetProvisioningScript(ModelRequest[str]):
    """The script that makes that host the machine, when run as root. It holds a credential."""

    machine: str
    nonce: str = field(repr=False)
    update_packages: bool = True  # as far as the model's settings ask for that
