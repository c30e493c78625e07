"""What the local cloud refuses of a wished machine, and what it warns of."""

from collections.abc import Sequence

from grigri.clouds.local.prerequisites import (
    Feature,
    Prerequisite,
    causes_of,
    command_for,
    cure_for,
)
from grigri.domain.bases import Base, SnapObstacle
from grigri.domain.cloud import MachineWish
from grigri.domain.errors import Unsupported, quoted
from grigri.domain.userdata import keys_needing_cloud_init

_LIMITS: dict[Feature, str] = {
    "ports": "have no way out but DNS, HTTP and HTTPS",
    "users": "can run nothing as a user other than root",
}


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


def host_limits(unmet: Sequence[Prerequisite]) -> list[str]:
    """The warning for what any charm may miss. What only snaps need is left to `why`."""
    limits = [text for feature, text in _LIMITS.items() if _stopping(unmet, feature)]
    if not limits:
        return []
    return [
        f"local machines {', and '.join(limits)}, because {causes_of(unmet)}; {cure_for(unmet)}"
    ]


def check_may_download(base: Base, unmet: Sequence[Prerequisite]) -> None:
    """Refuse before the download, as neither the image nor its machines could be fixed after."""
    if _stopping(unmet, "users", "apparmor"):
        raise Unsupported(
            f"machines of {base} could not run snaps on this host, because {causes_of(unmet)}",
            cure=f"to do without snaps, first run 'grigri add-image {base}'; or {cure_for(unmet)}",
        )


def snap_obstacle(unmet: Sequence[Prerequisite], *, has_old_ids: bool) -> SnapObstacle | None:
    if stopping := _stopping(unmet, "users", "fuse", "apparmor"):
        outlasts_reboot = has_old_ids or bool(_stopping(unmet, "users"))
        return SnapObstacle(causes_of(stopping), command_for(unmet), outlasts_reboot)
    if has_old_ids:
        return SnapObstacle("the running machines started without snapd's user ids", "", True)
    return None


def _stopping(unmet: Sequence[Prerequisite], *features: Feature) -> list[Prerequisite]:
    return [each for each in unmet if each.stops in features]
