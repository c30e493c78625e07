"""What the contract suite needs to know of the server that a provider is tested on."""

from collections.abc import Callable
from dataclasses import dataclass

from grigri.domain.bases import Base
from grigri.domain.cloud import CloudSpec


@dataclass(frozen=True)
class Ground:
    spec: CloudSpec
    # (cloud, instance, script): what it printed there, as root. A stand-in that boots nothing has
    # `user_data` instead, (instance): the bytes that cloud-init would be given.
    shell: Callable[..., str] | None = None
    user_data: Callable[..., bytes] | None = None
    power_off: Callable[..., object] | None = None  # (cloud, instance), behind grigri's back
    shut_down: Callable[..., object] | None = None  # (instance), if that is left to its agent
    held: Callable[[], list] | None = None  # all that the server keeps for anyone, as it sees it
    open_ports: Callable[..., set[int]] | None = None  # (instance), if it has a firewall
    quick_base: Base | None = None  # for launches in which nothing has to boot
    admit: Callable[[], object] = lambda: None  # lets a controller in again after `clear`
    has_directives: bool = True
    bogus_directive: str = r'"bogus".*; it takes'  # a pattern for its refusal
    room: int = 2  # for how many instances
