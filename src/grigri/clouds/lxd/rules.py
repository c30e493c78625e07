"""What the LXD cloud refuses of a wished machine, what it warns of, and where it puts it."""

import zlib
from collections.abc import Sequence

from grigri.clouds.lxd.documents import Environment, Member
from grigri.clouds.protocol import LaunchSpec, PassingFailure
from grigri.domain.bases import juju_arch
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Conflict, Invalid, NotFound, Unsupported, quoted

_IGNORED = ("allocate-public-ip", "container", "cpu-power", "instance-role", "spaces", "tags")


def check_wish(wish: MachineWish, server: Environment, members: Sequence[Member]) -> list[str]:
    _allowed_zones(wish.directive, wish.constraints, members)
    _check_arch(wish.constraints.text("arch"), server)
    _check_virtualisation(wish, server)
    if ignored := [key for key in _IGNORED if wish.constraints.text(key)]:
        return [f"the lxd cloud ignores these constraints: {', '.join(ignored)}"]
    return []


def choose_member(spec: LaunchSpec, members: Sequence[Member]) -> str | None:
    """The cluster member to launch on, the same for each try of a token. None leaves it to LXD."""
    zones = _allowed_zones(spec.directive, spec.constraints, members)
    if not zones:
        return None
    online = [m.server_name for m in members if m.server_name in zones and m.status == "Online"]
    if not online:
        raise PassingFailure(f"none of these cluster members is online: {', '.join(zones)}")
    return online[zlib.crc32(spec.token.encode()) % len(online)]


def _allowed_zones(
    directive: str | None, constraints: Constraints, members: Sequence[Member]
) -> list[str]:
    """Empty if any will do. As in Juju, a member's bare name is its zone too."""
    known = sorted(member.server_name for member in members)
    zones = constraints.names("zones")
    if unknown := [zone for zone in zones if zone not in known]:
        raise NotFound(f"LXD has no zone {quoted(unknown[0])}", cure=f"use {', '.join(known)}")
    if directive is None:
        return zones
    zone = directive.removeprefix("zone=")
    if zone not in known:
        choices = ", ".join(f"zone={name}" for name in known)
        raise Unsupported(
            f"the lxd cloud has no placement {quoted(directive)}",
            cure=f"it takes {choices}, machine ids and containers, such as 0, lxd or lxd:0",
        )
    if zones and zone not in zones:
        raise Conflict(
            f"the placement {quoted(directive)} is outside the constraint zones={','.join(zones)}",
            cure="drop one of the two",
        )
    return [zone]


def _check_arch(wanted: str | None, server: Environment) -> None:
    # A cluster's other members may have other architectures.
    if (
        wanted
        and not server.server_clustered
        and wanted not in map(juju_arch, server.architectures)
    ):
        raise Unsupported(
            f"this {juju_arch(server.architectures[0])} LXD server cannot run {wanted} machines",
            cure="drop the arch constraint, or use another cloud",
        )


def _check_virtualisation(wish: MachineWish, server: Environment) -> None:
    kind = wish.constraints.text("virt-type") or "container"
    if kind not in ("container", "virtual-machine"):
        raise Invalid(
            f"LXD has no virt-type {quoted(kind)}", cure="use container or virtual-machine"
        )
    if kind == "virtual-machine" and "qemu" not in server.driver:
        raise Unsupported(
            "this LXD server cannot run virtual machines",
            cure="give it QEMU and /dev/kvm, or drop the virt-type constraint",
        )
