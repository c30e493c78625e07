"""For tests that run machines on the local cloud."""

import functools
import os
import socket
from pathlib import Path

from grigri.clouds.local.cgroups import cgroup_mount
from grigri.clouds.local.cloud import cloud_name
from grigri.clouds.local.host import check_host
from grigri.domain.errors import GrigriError
from tests.support.services import require


@functools.cache
def _obstacle():
    try:
        check_host(Path("/"))
    except GrigriError as error:
        return str(error)
    return None


def require_sandboxes():
    require(_obstacle() is None, f"a host that can run sandboxes ({_obstacle()})")


def leftovers(folder):
    """All that the host holds for the cloud whose folder this is: DATA/controllers/NAME/cloud."""
    folder = Path(folder).resolve()
    name = cloud_name(folder)
    mounts = Path("/proc/self/mountinfo").read_text().replace("\\040", " ").splitlines()
    cgroups = (Path(path) for path, _, _ in os.walk(cgroup_mount()))
    return [
        *(f"process {pid}" for pid in processes(folder)),
        *(f"mount {line}" for line in mounts if str(folder) in line),
        *(f"link {link}" for _, link in socket.if_nameindex() if link == name),
        *(f"cgroup {path}" for path in cgroups if path.name.startswith(name)),
        *([f"folder {folder}"] if folder.exists() else []),
    ]


def processes(folder):
    """The host's pids of the cloud's live processes, those in its machines included."""
    name = cloud_name(Path(folder))
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            # One that has let go of its memory has ended, and only waits to be reaped.
            if name in (process / "cgroup").read_text() and (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found
