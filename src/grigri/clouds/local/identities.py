"""Which of the host's user and group ids stand behind a machine's."""

import contextlib
import os
import pwd
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.programs import call_libc, find_program, program, run
from grigri.clouds.protocol import PassingFailure, PermanentFailure

IDS = 65536
SNAP_IDS = range(584788, 584788 + 16)  # snap_daemon, _daemon_ and snapd's other fixed users
# A user has no more than IDS subordinate ids, so these give way. systemd leaves them unassigned.
_GIVEN_UP = range(61168, 61168 + len(SNAP_IDS))
_FIRST_SUBORDINATE = 100000  # as useradd has it
_NEW_USERS = 0x10000000


@dataclass(frozen=True)
class Identity:
    """A machine's root is the calling user. Its other users need root, or subordinate ids."""

    uid: int
    gid: int
    subordinate: tuple[int, int] | None = None  # the first spare user id and group id

    @property
    def privileged(self) -> bool:
        return self.uid == 0

    @property
    def many_users(self) -> bool:
        return self.privileged or self.subordinate is not None

    def map_into(self, pid: int) -> None:
        """Give its ids to the new user namespace of a process."""
        process = Path("/proc", str(pid))
        if self.privileged:
            same = f"0 0 {IDS}\n{SNAP_IDS.start} {SNAP_IDS.start} {len(SNAP_IDS)}"
            (process / "uid_map").write_text(same)
            (process / "gid_map").write_text(same)
        elif self.subordinate:
            users, groups = self.subordinate
            run("newuidmap", str(pid), *_subordinate_map(self.uid, users))
            run("newgidmap", str(pid), *_subordinate_map(self.gid, groups))
        else:
            (process / "setgroups").write_text("deny")
            (process / "uid_map").write_text(f"0 {self.uid} 1")
            (process / "gid_map").write_text(f"0 {self.gid} 1")

    def become_root(self) -> None:
        """Make this process, which has one thread, see and own files as a machine's root does."""
        if self.privileged:
            return
        reader, writer = os.pipe()
        if not (mapper := os.fork()):  # ids can only be given from outside
            os.close(writer)
            try:
                if os.read(reader, 1):
                    self.map_into(os.getppid())
            finally:
                os._exit(0)
        with contextlib.suppress(OSError):
            call_libc("unshare", _NEW_USERS)
            os.write(writer, b"!")
        os.close(writer)
        os.close(reader)
        os.waitpid(mapper, 0)
        if os.geteuid() or os.getegid():
            cure = "run 'grigri bootstrap local' to learn what this host lacks"
            raise PermanentFailure("this user cannot make a user namespace", cure=cure)

    def remove_tree(self, folder: Path) -> None:
        """Remove a folder whose files may belong to any of a machine's users."""
        if not folder.exists():
            return
        remove = ["rm", "-rf", "--one-file-system", "--", str(folder)]
        if self.privileged:
            run(*remove, patience=None)  # a whole system takes long on a slow disk
            return
        once_mapped = [program("unshare"), "--user", "sh", "-c", 'echo; read _ && exec "$@"', "sh"]
        pipe = subprocess.PIPE
        with subprocess.Popen([*once_mapped, *remove], stdin=pipe, stdout=pipe, stderr=pipe) as rm:
            assert rm.stdout
            if rm.stdout.readline():
                self.map_into(rm.pid)
            complaint = rm.communicate(b"\n")[1].decode(errors="replace")
        if rm.returncode:
            raise PassingFailure(complaint.partition("\n")[0])


def _subordinate_map(own: int, first: int) -> list[str]:
    """The arguments of newuidmap: for each range its start inside, its start outside, its size."""
    numbers = [0, own, 1]
    for inside in (range(1, _GIVEN_UP.start), SNAP_IDS, range(_GIVEN_UP.stop, IDS)):
        numbers += [inside.start, first, len(inside)]
        first += len(inside)
    return list(map(str, numbers))


def current_identity() -> Identity:
    uid, gid = os.geteuid(), os.getegid()
    if uid and can_map_ids():
        users, groups = (spare_ids(table, uid) for table in ("subuid", "subgid"))
        if users and groups:
            return Identity(uid, gid, (users, groups))
    return Identity(uid, gid)


def can_map_ids() -> bool:
    return bool(find_program("newuidmap") and find_program("newgidmap"))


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
