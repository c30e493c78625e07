"""Starting a sandbox and running commands in it.

All of a build's commands share one root, in which they are root. They have the host's network, the
variables that they are given and no others. What one leaves running ends with it, so that nothing
changes the files that the host then reads.
"""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from grigri.charms.build.sandbox import init
from grigri.domain.errors import GrigriError, Unsupported
from grigri.id_maps import map_ids, subordinate_ids

CHANNEL = "GRIGRI_CHANNEL"  # the variable that holds the descriptor on which a script asks

_SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
_INIT = (sys.executable, "-I", "-S", init.__file__)
_SHOWN = 400  # characters of a failed command's output

Answer = Callable[[str], str]


class CommandFailed(GrigriError):
    def __init__(self, code: int, output: str) -> None:
        self.output = re.sub(r"(?<=://)[^/\s]+@", "", output)  # a URL may hold a password
        said = " ".join(re.sub(r"\x1b\[[\d;]*m|[\0-\x1f\x7f]", " ", self.output).split())
        self.is_cut = len(said) > _SHOWN
        shown = f"…{said[-_SHOWN:]}" if self.is_cut else said
        super().__init__(f"it exited {code}: {shown}" if said else f"it exited {code}")


class Sandbox:
    def __init__(self, folder: Path, mounts: init.Mounts) -> None:
        """The sandbox takes over `folder`, and deletes it when it is closed."""
        self._running = 0  # an answer may run commands of its own, while its script waits
        self._supervisor = subprocess.Popen(
            _INIT,
            cwd=folder,
            env={"PATH": _SYSTEM_PATH, "PIVOT_ROOT": _program("pivot_root")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,  # it outlives a Ctrl-C, to clean up
        )
        try:
            self._pid = self._start(mounts)
        except BaseException:
            self.close()
            raise

    def _start(self, mounts: init.Mounts) -> str:
        supervisor = self._supervisor
        assert supervisor.stdin and supervisor.stdout
        if complaint := supervisor.stdout.readline().strip():
            raise _no_sandbox(complaint)
        try:
            map_ids(supervisor.pid, os.geteuid(), os.getegid(), subordinate_ids(os.geteuid()))
            print(json.dumps(mounts), file=supervisor.stdin, flush=True)
        except OSError as error:
            raise _no_sandbox(f"cannot map its users: {error}") from None
        if not (said := supervisor.stdout.readline().strip()).isdigit():
            raise _no_sandbox(said)
        return str(said)

    def close(self) -> None:
        self._supervisor.communicate()

    def run(self, script: str, variables: Mapping[str, str], answer: Answer = str) -> str:
        """Run bash, and return its output. A line on its channel gets the line `answer` gives."""
        ours, theirs = socket.socketpair()
        entry = (*_INIT, self._pid, str(theirs.fileno()), "spare" if self._running else "end")
        with ours, theirs, tempfile.TemporaryFile("a+", errors="replace") as log:
            process = subprocess.Popen(
                [*entry, "/bin/bash", "-euo", "pipefail", "-c", script],
                env={**variables, CHANNEL: str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # and so has no way to the user's terminal
            )
            theirs.close()
            self._running += 1
            try:
                _serve(ours, answer)
                code = process.wait()
            except BaseException:
                # It must stay to reap its child, or the sandbox's end would wait for init to.
                assert self._supervisor.stdin
                self._supervisor.stdin.close()
                self._supervisor.stdin = None
                process.wait()
                raise
            finally:
                self._running -= 1
            log.seek(0)
            output = log.read()
        if code:
            raise CommandFailed(code, output)
        return output


def _serve(channel: socket.socket, answer: Answer) -> None:
    with channel.makefile(errors="replace") as requests, contextlib.suppress(ConnectionError):
        while request := requests.readline().strip():
            channel.sendall(f"{answer(request)}\n".encode())


def _program(name: str) -> str:
    if path := shutil.which(name, path=_SYSTEM_PATH) or shutil.which(name):
        return path
    raise Unsupported(f"the build's sandbox needs {name}", cure="install util-linux")


def _no_sandbox(cause: str) -> Unsupported:
    restriction = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if os.geteuid() and restriction.exists() and restriction.read_text().strip() == "1":
        cure = "run 'sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0'"
    else:
        cure = "allow user namespaces (Linux 5.12 or later), and keep GRIGRI_CACHE on a local disk"
    return Unsupported(f"this host gives the build no sandbox: {cause}", cure=cure)
