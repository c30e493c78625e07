"""The user and group ids of a user namespace.

Local machines and builds share one map, as both use the files of an image.
"""

import contextlib
import pwd
import re
import shutil
import subprocess
from pathlib import Path

IDS = 65536
SNAP_IDS = range(584788, 584788 + 16)  # snap_daemon, _daemon_ and snapd's other fixed users
# A user has no more than IDS subordinate ids, so these give way. systemd leaves them unassigned.
_GIVEN_UP = range(61168, 61168 + len(SNAP_IDS))
_FIRST_SUBORDINATE = 100000  # as useradd has it
_MAPPERS = ("newuidmap", "newgidmap")


def map_ids(pid: int, uid: int, gid: int, subordinate: tuple[int, int] | None) -> None:
    """Make a user root in the new user namespace of a process. Raises OSError."""
    process = Path("/proc", str(pid))
    if uid == 0:
        same = f"0 0 {IDS}\n{SNAP_IDS.start} {SNAP_IDS.start} {len(SNAP_IDS)}"
        (process / "uid_map").write_text(same)
        (process / "gid_map").write_text(same)
    elif subordinate:
        for name, own, first in zip(_MAPPERS, (uid, gid), subordinate, strict=True):
            command = [_find(name) or name, str(pid), *_subordinate_map(own, first)]
            if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
                raise OSError(" ".join(done.stderr.split()))
    else:
        (process / "setgroups").write_text("deny")
        (process / "uid_map").write_text(f"0 {uid} 1")
        (process / "gid_map").write_text(f"0 {gid} 1")


def _subordinate_map(own: int, first: int) -> list[str]:
    """The arguments of newuidmap: for each range its start inside, its start outside, its size."""
    numbers = [0, own, 1]
    for inside in (range(1, _GIVEN_UP.start), SNAP_IDS, range(_GIVEN_UP.stop, IDS)):
        numbers += [inside.start, first, len(inside)]
        first += len(inside)
    return list(map(str, numbers))


def subordinate_ids(uid: int) -> tuple[int, int] | None:
    """The first of an ordinary user's spare user ids and group ids, if those can be mapped."""
    if not (uid and can_map_ids()):
        return None
    users, groups = (spare_ids(table, uid) for table in ("subuid", "subgid"))
    return (users, groups) if users and groups else None


def _find(name: str) -> str | None:
    return shutil.which(name, path="/usr/bin") or shutil.which(name)


def can_map_ids() -> bool:
    return all(map(_find, _MAPPERS))


def spare_ids(table: str, uid: int) -> int | None:
    """The first of a user's subordinate ids in "subuid" or "subgid", if they have enough."""
    owners = {str(uid)}
    with contextlib.suppress(KeyError):
        owners.add(pwd.getpwuid(uid).pw_name)
    enough = (ids for owner, ids in _assigned(table) if owner in owners and len(ids) >= IDS - 1)
    return next((ids.start for ids in enough), None)


def unassigned_id(table: str) -> int:
    return max([_FIRST_SUBORDINATE, *(ids.stop for _, ids in _assigned(table))])


def _assigned(table: str) -> list[tuple[str, range]]:
    try:
        text = Path("/etc", table).read_text(errors="replace")
    except OSError:
        return []
    entries = re.findall(r"^\s*([^:\n]+):(\d{1,10}):(\d{1,10})\s*$", text, re.MULTILINE)
    return [(owner, range(int(at), int(at) + int(count))) for owner, at, count in entries]


def has_id(pid: int, number: int) -> bool:
    """Whether a user id exists in the user namespace of a process."""
    try:
        lines = Path("/proc", str(pid), "uid_map").read_text().splitlines()
    except OSError:  # it has just ended
        return False
    return any(0 <= number - int(first) < int(count) for first, _, count in map(str.split, lines))
