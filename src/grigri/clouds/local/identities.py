"""Which of the host's user and group ids stand behind a machine's."""

import contextlib
import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.programs import call_libc, find_program, program, run
from grigri.clouds.protocol import PassingFailure, PermanentFailure

IDS = 65536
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
            (process / "uid_map").write_text(f"0 0 {IDS}")
            (process / "gid_map").write_text(f"0 0 {IDS}")
        elif self.subordinate:
            users, groups = self.subordinate
            run("newuidmap", *f"{pid} 0 {self.uid} 1 1 {users} {IDS - 1}".split())
            run("newgidmap", *f"{pid} 0 {self.gid} 1 1 {groups} {IDS - 1}".split())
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
                if int(count) >= IDS - 1:
                    return int(first)
    return None
