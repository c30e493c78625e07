"""The agent's handle on a fork server, and on its hooks. `program/server.py` has the protocol."""

import contextlib
import os
import pkgutil
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from grigri.agent.execution.processes import CONTEXT_VARIABLE, kill_context
from grigri.agent.preloading.dispatch import with_python_path, without_charm

_FOLDER = "../preload"  # from the charm's
_MODULES = ("__init__", "imports", "pages", "plan", "server", "watcher")
_PADDING = {"GRIGRI_PADDING": " " * 16384}
_MAX_PACKET_BYTES = 4096
_IMPORT_SECONDS = 60
_FOUND = 73  # an exit code that neither the shell nor Python gives


def install_program(charm: Path) -> None:
    """Any plan goes, as another release may have made it."""
    shutil.rmtree(folder := charm / _FOLDER, ignore_errors=True)
    (package := folder / "grigri_preload").mkdir(parents=True)
    for path in (folder / "sitecustomize.py", *(package / f"{name}.py" for name in _MODULES)):
        path.write_bytes(pkgutil.get_data(__package__, f"program/{path.name}") or b"")


def has_program(charm: Path) -> bool:
    return (charm / _FOLDER / "sitecustomize.py").exists()


def is_program_found(dispatch: Path, text: str, variables: dict[str, str]) -> bool:
    """If the charm's Python does not import it, a server would run the charm outside any hook."""
    script = with_python_path(without_charm(dispatch, text), _FOLDER)
    with contextlib.suppress(subprocess.TimeoutExpired):
        return (
            subprocess.call(
                ["/bin/sh", "-c", script, str(dispatch)],
                cwd=dispatch.parent,
                env=variables | {"GRIGRI_EXIT": str(_FOUND)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_IMPORT_SECONDS,
            )
            == _FOUND
        )
    return False


def shared_variables(environment: dict[str, str]) -> dict[str, str]:
    """Those that a server starts with. It gets the others with each hook."""
    return {name: value for name, value in environment.items() if not name.startswith("JUJU_")}


class ForkServer:
    def __init__(self, dispatch: Path, text: str, variables: dict[str, str]) -> None:
        self.text, self.variables = text, variables
        self._in_use = threading.Lock()  # from a hook's start to its end
        self._idle_since = time.monotonic()
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._socket.settimeout(_IMPORT_SECONDS)
        with theirs:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", with_python_path(text, _FOLDER), str(dispatch)],
                cwd=dispatch.parent,
                env=variables | _PADDING,
                stdin=subprocess.PIPE,
                stdout=theirs.fileno(),
                stderr=theirs.fileno(),
                start_new_session=True,
            )

    @property
    def idle_seconds(self) -> float:
        return 0 if self._in_use.locked() else time.monotonic() - self._idle_since

    def fileno(self) -> int:
        return self._socket.fileno()

    def fork(self, environment: dict[str, str], log: Callable[[str], None]) -> "ForkedHook | None":
        """None if this server has come to its end, and the hook has not started."""
        own = (f"{name}={environment[name]}" for name in environment.keys() - self.variables.keys())
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as sent:
            undo.enter_context(self._in_use)
            readers, writers = [], []
            for _ in ("stdout", "stderr"):
                reader, writer = os.pipe()
                readers.append(undo.enter_context(os.fdopen(reader, "rb", buffering=0)))
                writers.append(writer)
                sent.callback(os.close, writer)
            if pid := self._request(os.fsencode("\0".join(sorted(own))), writers, log):
                undo.pop_all()
                return ForkedHook(self, pid, environment[CONTEXT_VARIABLE], *readers)
            self._kill()
            return None

    def _request(self, variables: bytes, streams: list[int], log: Callable[[str], None]) -> int:
        with contextlib.suppress(OSError):  # It may have exited, and yet have said why.
            socket.send_fds(self._socket, [variables], streams)
        while packet := self._receive():
            match packet.split():
                case [b"started", pid]:
                    return int(pid)
                case [b"ended", _]:
                    break
            log(packet.decode(errors="replace").strip())
        return 0

    def _receive(self) -> bytes:
        try:
            return self._socket.recv(_MAX_PACKET_BYTES)
        except ConnectionResetError:  # This comes once, before what it had sent.
            return self._receive()
        except OSError:
            return b""

    def await_end(self) -> int | None:
        """The exit code of the hook that has just ended, or None if the server was killed."""
        word, _, code = self._receive().partition(b" ")
        self._idle_since = time.monotonic()
        self._in_use.release()
        return int(code) if word == b"ended" else None

    def close(self) -> None:
        """Waits for a running hook to end."""
        with self._in_use:
            self._kill()

    def _kill(self) -> None:
        if self._process.returncode is None:
            self._socket.close()
            os.killpg(self._process.pid, signal.SIGKILL)  # with the fork that is waiting
            self._process.communicate()


class ForkedHook:
    """A `Child` whose parent is the server."""

    def __init__(
        self, server: ForkServer, pid: int, context: str, stdout: IO[bytes], stderr: IO[bytes]
    ) -> None:
        self._server, self._context = server, context
        self.pid, self.stdout, self.stderr = pid, stdout, stderr
        self.exit_notice = server.fileno()

    def reap(self) -> int:
        if (code := self._server.await_end()) is None:
            kill_context(self._context)  # Its result could never be known.
            return -signal.SIGKILL
        return code
