"""Which of the host's user and group ids stand behind a machine's."""

import contextlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.programs import call_libc, program, run
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.id_maps import map_ids, subordinate_ids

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
        try:
            map_ids(pid, self.uid, self.gid, self.subordinate)
        except OSError as error:
            raise PassingFailure(f"cannot map the machines' users: {error}") from None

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
        if folder.exists():
            self.run_as_root("rm", "-rf", "--one-file-system", "--", str(folder))

    def rename(self, folder: Path, target: Path) -> None:
        """Only a folder's owner can give it another parent."""
        try:
            folder.rename(target)
        except PermissionError:
            self.run_as_root("mv", "-T", "--", str(folder), str(target))

    def run_as_root(self, *command: str) -> str:
        """Run a program with a machine's root's rights over files, and return what it printed."""
        if self.privileged:
            return run(*command, timeout=None)  # a whole system takes long on a slow disk
        once_mapped = [program("unshare"), "--user", "sh", "-c", 'echo; read _ && exec "$@"', "sh"]
        pipe = subprocess.PIPE
        with subprocess.Popen([*once_mapped, *command], stdin=pipe, stdout=pipe, stderr=pipe) as it:
            assert it.stdout
            if it.stdout.readline():
                self.map_into(it.pid)
            output, complaint = (each.decode(errors="replace") for each in it.communicate(b"\n"))
        if it.returncode:
            raise PassingFailure(complaint.partition("\n")[0])
        return output


def current_identity() -> Identity:
    uid, gid = os.geteuid(), os.getegid()
    return Identity(uid, gid, subordinate_ids(uid))
