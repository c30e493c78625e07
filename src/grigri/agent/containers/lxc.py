"""Running `lxc`."""

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from grigri.agent.containers.programs import QUICK, run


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
