"""What a charm's failure may owe to the local cloud: a host that forbids snaps, or a sandbox."""

import re
from dataclasses import replace

from grigri.domain.bases import SnapObstacle
from grigri.operations.scope import ModelScope
from grigri.wire.why import Cause

_SNAPS = re.compile(r"(?i)\bsnap(?!shot|py)|squashfs")
_NO_SNAPD = re.compile(r"snap: (command )?not found|snapd is not installed|directory: 'snap'")
_REAL_ROOT = re.compile(r"(?i)are you root|operation not permitted|sysctl|modprobe")
_LXD = "use LXD (grigri bootstrap lxd)"


def snap_obstacle(model: ModelScope, said: str) -> SnapObstacle | None:
    """What keeps snaps from the model's machines, if a charm's words are about snaps."""
    if model.cloud_binding.spec.type != "local" or not _SNAPS.search(said):
        return None
    return model.cloud.runtime(None).snap_obstacle


def blame_local_cloud(model: ModelScope, cause: Cause, application: str, said: str) -> Cause:
    """The cause, with the local cloud's part in it, if what the charm said points there."""
    if model.cloud_binding.spec.type != "local":
        return cause
    if obstacle := snap_obstacle(model, said):
        return _with_obstacle(cause, obstacle, application)
    if _NO_SNAPD.search(said):
        hint = f"This machine has no snapd: deploy with an Ubuntu --base, or {_LXD}."
    elif _REAL_ROOT.search(said):
        hint = f"A local machine cannot change the kernel. If the charm has to, {_LXD}."
    else:
        return cause
    return replace(cause, advice=f"{hint} {cause.advice}")


def _with_obstacle(cause: Cause, obstacle: SnapObstacle, application: str) -> Cause:
    advice = f"Snaps cannot run in local machines, because {obstacle.cause}. "
    cures = [obstacle.command] if obstacle.command else []
    if obstacle.outlasts_reboot:
        advice += "Fix that on the controller's host. Then remove all of the controller's "
        advice += "machines, which destroys their data, and any image that was added without "
        advice += "subordinate ids, and deploy again"
    else:
        advice += "Fix that on the controller's host, and reboot the machines"
        cures.append(f"grigri exec --background --application {application} -- reboot")
    return replace(cause, advice=f"{advice}; or {_LXD}.", cures=tuple(cures))
