"""Background processes, each with all its descendants in a cgroup of its own.

The cgroup is the only handle: it says whether they run, and it ends them. No pid is ever
signalled, so a recycled one is never hit. Its place is on disk before it is made.
"""

import contextlib
import os
import secrets
import select
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.programs import TIMEOUT_SECONDS, last_line, program, run
from grigri.clouds.protocol import PassingFailure, PermanentFailure
from grigri.domain.errors import GrigriError
from grigri.retry import polling

_JOIN = 'echo $$ > "$0/cgroup.procs" && exec "$@"'
_SESSION_VARIABLES = ("XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS")


def cgroup_mount() -> Path:
    for mount in (Path("/sys/fs/cgroup"), Path("/sys/fs/cgroup/unified")):
        if (mount / "cgroup.controllers").exists():
            return mount
    raise PermanentFailure(
        "this host has no version 2 cgroups", cure="boot it with systemd.unified_cgroup_hierarchy=1"
    )


@dataclass(frozen=True)
class Parent:
    """Where this user may make cgroups: by hand, or by asking their own systemd for a scope."""

    path: Path
    scopes: bool = False

    def enclose(self, name: str, command: Sequence[str], link: Path) -> list[str]:
        """Point `link` at a new cgroup, and return a command that runs `command` in it."""
        unique = f"{name}.{secrets.token_hex(4)}"  # so that no latecomer joins a successor
        link.unlink(missing_ok=True)
        if self.scopes:
            link.symlink_to(self.path / f"{unique}.scope")
            scope = ["--user", "--scope", "--quiet", "--collect", "--slice=app.slice"]
            scope += ["--property=Delegate=yes", f"--unit={unique}.scope"]
            return [program("systemd-run"), *scope, "--", *command]
        link.symlink_to(self.path / unique)
        (self.path / unique).mkdir()
        return ["/bin/sh", "-c", _JOIN, str(self.path / unique), *command]


def find_parent() -> Parent:
    mount = cgroup_mount()
    own = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
    # The outermost, so that machines do not end with the service or terminal that began them.
    for path in (mount / step for step in (*reversed(own.parents), own)):
        if os.access(path, os.W_OK) and os.access(path / "cgroup.procs", os.W_OK):
            return Parent(path)
    with contextlib.suppress(GrigriError):
        if manager := run("systemctl", "--user", "show", "-P", "ControlGroup").strip("/\n"):
            return Parent(mount / manager / "app.slice", scopes=True)
    raise PermanentFailure(
        "this user owns no cgroup, and a machine's systemd needs one",
        cure="run 'sudo loginctl enable-linger $USER' and log in again, or run grigri as root",
    )


def end_cgroup(cgroup: Path) -> None:
    """End every process in a cgroup and below it, and remove it."""
    for _ in polling(TIMEOUT_SECONDS, 0.005):
        try:
            if cgroup.exists():
                (cgroup / "cgroup.kill").write_text("1")
            for path, _folders, _files in os.walk(cgroup, topdown=False):
                Path(path).rmdir()
            return
        except OSError as error:  # busy, until the last process is gone
            cause = error
    raise PassingFailure(f"cannot stop {cgroup.name}: {cause}")


def end_strays(prefix: str) -> None:
    """End the jobs with names like this, which may have outlived their folders."""
    with contextlib.suppress(PermanentFailure):  # with nowhere to make cgroups, none was made
        for cgroup in find_parent().path.glob(f"{prefix}-*"):
            end_cgroup(cgroup)


class Job:
    """One background process tree, whose `cgroup` link and `log` lie in a folder."""

    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self.cgroup = folder / "cgroup"
        self.log = folder / "log"

    @property
    def running(self) -> bool:
        try:
            return "populated 1" in (self.cgroup / "cgroup.events").read_text()
        except OSError:
            return False

    def holds(self, pid: int) -> bool:
        return self.running and str(pid) in (self.cgroup / "cgroup.procs").read_text().split()

    def start(self, command: Sequence[str]) -> str:
        """Replace what runs with a command. Returns the line that it prints once it is ready."""
        self.stop()
        self.cgroup.parent.mkdir(parents=True, exist_ok=True)
        self.log.write_text("")
        return self._detach(find_parent().enclose(self._name, command, self.cgroup))

    def add(self, command: Sequence[str]) -> str:
        """Like `start`, but beside what runs."""
        return self._detach(["/bin/sh", "-c", _JOIN, str(self.cgroup), *command])

    def find(self, script: str) -> int | None:
        """The process at the top of the cgroup that runs this script of ours."""
        for pid in (self.cgroup / "cgroup.procs").read_text().split():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if f"/{script}\0".encode() in Path("/proc", pid, "cmdline").read_bytes():
                    return int(pid)
        return None

    def stop(self) -> None:
        end_cgroup(self.cgroup.resolve())

    def _detach(self, command: Sequence[str]) -> str:
        environment = {name: os.environ[name] for name in _SESSION_VARIABLES if name in os.environ}
        with (
            self.log.open("a") as log,
            subprocess.Popen(
                [program("setsid"), "--fork", *command],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd="/",
                env={"PATH": os.defpath, **environment},
                text=True,
            ) as process,
        ):
            assert process.stdout
            answer = select.poll()
            answer.register(process.stdout, select.POLLIN)
            if not answer.poll(TIMEOUT_SECONDS * 1000):
                raise PassingFailure(f"{self._name} did not start within {TIMEOUT_SECONDS} s")
            if ready := str(process.stdout.readline()).strip():
                return ready
        raise PermanentFailure(last_line(self.log) or f"{self._name} ended as it started")
