"""Which of the host's user and group ids stand behind a machine's."""

import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.programs import find_program, program, run
from grigri.clouds.protocol import PassingFailure

_IDS = 65536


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
            (process / "uid_map").write_text(f"0 0 {_IDS}")
            (process / "gid_map").write_text(f"0 0 {_IDS}")
        elif self.subordinate:
            users, groups = self.subordinate
            run("newuidmap", *f"{pid} 0 {self.uid} 1 1 {users} {_IDS - 1}".split())
            run("newgidmap", *f"{pid} 0 {self.gid} 1 1 {groups} {_IDS - 1}".split())
        else:
            (process / "setgroups").write_text("deny")
            (process / "uid_map").write_text(f"0 {self.uid} 1")
            (process / "gid_map").write_text(f"0 {self.gid} 1")

    def remove_tree(self, folder: Path) -> None:
        """Remove a folder whose files may belong to any of a machine's users."""
        if not folder.exists():
            return
        remove = ["rm", "-rf", "--one-file-system", "--", str(folder)]
        if self.privileged:
            run(*remove)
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


def current_identity() -> Identity:
    uid, gid = os.geteuid(), os.getegid()
    if uid and find_program("newuidmap") and find_program("newgidmap"):
        users, groups = (_first_spare(Path("/etc", name), uid) for name in ("subuid", "subgid"))
        if users and groups:
            return Identity(uid, gid, (users, groups))
    return Identity(uid, gid)


def _first_spare(table: Path, uid: int) -> int | None:
    try:
        owners = {str(uid), pwd.getpwuid(uid).pw_name}
        lines = table.read_text(errors="replace").splitlines()
    except (KeyError, OSError):
        return None
    for line in lines:
        match line.strip().split(":"):
            case [owner, first, count] if owner in owners and first.isdigit() and count.isdigit():
                if int(count) >= _IDS - 1:
                    return int(first)
    return None
