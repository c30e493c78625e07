"""What the local cloud refuses of a wished machine, and what it warns of."""

from grigri.clouds.local.identities import Identity
from grigri.clouds.local.network import full_way_out
from grigri.domain.cloud import MachineWish
from grigri.domain.errors import Unsupported, quoted
from grigri.domain.userdata import keys_needing_cloud_init


def check_wish(wish: MachineWish, arch: str) -> list[str]:
    if wish.directive is not None:
        raise Unsupported(
            f"the local cloud has no placement {quoted(wish.directive)}",
            cure="it takes machine ids and containers, such as 0, lxd or lxd:0",
        )
    if (wanted := wish.constraints.text("arch")) not in (None, arch):
        raise Unsupported(
            f"the local cloud cannot run {wanted} machines on this {arch} host",
            cure="drop the arch constraint, or use another cloud",
        )
    warnings = []
    honoured = ("arch", "cores", "mem", "root-disk") if wish.container == "kvm" else ("arch",)
    given = [key for key, value in wish.constraints.values.items() if value]
    if ignored := sorted(key for key in given if key not in honoured):
        warnings.append(f"the local cloud ignores these constraints: {', '.join(ignored)}")
    if keys := keys_needing_cloud_init(wish.userdata_keys):
        warnings.append(
            f"local machines of {wish.base} have no cloud-init, "
            "and ignore these keys of cloudinit-userdata: " + ", ".join(map(quoted, keys))
        )
    return warnings


def host_limits(identity: Identity) -> list[str]:
    """What this host's machines lack, and how to give it to them."""
    warnings = []
    if not full_way_out():
        warnings.append(
            "local machines have no way out but DNS, HTTP and HTTPS; "
            "for more, install slirp4netns and allow the use of /dev/net/tun"
        )
    if not identity.many_users:
        warnings.append(
            "local machines can run nothing as a user other than root; "
            "install uidmap, and give yourself 65536 ids in /etc/subuid and /etc/subgid"
        )
    return warnings
