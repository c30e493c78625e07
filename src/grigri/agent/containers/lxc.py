"""Running `lxc` and the system's installers. A failure is raised in the program's own words."""

import fcntl
import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grigri.domain.errors import GrigriError, Unavailable

QUICK, SLOW = 300, 3600  # seconds; what is slow downloads something

_ENVIRONMENT = {
    "PATH": "/snap/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LC_ALL": "C",
    "DEBIAN_FRONTEND": "noninteractive",
}
_PASSING = re.compile(
    r"dial (tcp|udp|unix)|unix[. ]socket|connection (refused|reset)|timeout|timed out|\bEOF\b"
    r"|deadline exceeded|is busy|is locked|shutting down|temporar|\b(429|50[0-4]) [A-Z]",
    re.IGNORECASE,
)


def run(
    command: Sequence[str], *, stdin: str = "", timeout: int = QUICK, keep: Sequence[int] = ()
) -> str:
    """Its standard output. Raises Unavailable where the same command may work later."""
    try:
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | _ENVIRONMENT,
            timeout=timeout,
            pass_fds=keep,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{command[0]} did not end within {timeout} seconds") from None
    except OSError as error:
        raise GrigriError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode == 0:
        return done.stdout
    said = " ".join(done.stderr.rpartition("Error: ")[2].split())[-1000:]
    kind = Unavailable if _PASSING.search(said) else GrigriError
    raise kind(said or f"{command[0]} exited {done.returncode}")


class Lxc:
    """The host's own LXD, whichever remote root has chosen as its default.

    Each `lxc` inherits a lock. So an agent that follows a killed one waits here for the commands
    that outlived it, and no container lands behind its back.
    """

    def __init__(self, lock: Path) -> None:
        self._lock = os.open(lock, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def __call__(self, *args: str, stdin: str = "", timeout: int = QUICK) -> str:
        command = ["lxc", "--force-local", *args]
        return run(command, stdin=stdin, timeout=timeout, keep=[self._lock])

    def get(self, path: str) -> Any:
        return json.loads(self("query", f"/1.0/{path}"))

    def every(self, collection: str) -> list[dict[str, Any]]:
        return self.get(f"{collection}?recursion=1") or []
