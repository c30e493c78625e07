"""A controller on this host, as a process: creating, starting, stopping and destroying it."""

import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
import struct
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from grigri.client import process_settings
from grigri.client.node_folders import node_folders
from grigri.client.systemd_service import SystemdService
from grigri.domain.errors import Conflict, GrigriError, Unavailable, error_class, failing_to
from grigri.file_locks import locked
from grigri.hosting.subcommands import (
    LOG_FILE,
    NODES_FOLDER,
    PID_FILE,
    STOPPED_FILE,
    UNFINISHED_FILE,
    BootstrapParams,
    Registration,
)
from grigri.linux import pidfd_open, pidfd_send_signal
from grigri.wire.codec import decode, encode

_FLOCK = "hhqqi"


def create(folder: str, params: BootstrapParams, register: Callable[[Registration], None]) -> None:
    """Make a controller, leave it serving, and register it. If that fails, nothing is left."""
    try:
        os.makedirs(folder, 0o700)
    except FileExistsError:
        raise Conflict(f"{folder} exists already", cure="choose another name") from None
    try:
        with folder_lock(folder), open(mark := os.path.join(folder, UNFINISHED_FILE), "x"):
            made = decode(Registration, _run("create", folder, encode(params)))
    except BaseException:
        _discard(folder)
        raise
    try:
        register(made)
    except BaseException:
        destroy(folder)
        raise
    with contextlib.suppress(FileNotFoundError):
        os.unlink(mark)


def discard_if_unfinished(folder: str) -> None:
    """Clear what a client left that was killed in `create`."""
    with contextlib.suppress(OSError):
        os.rmdir(folder)  # if it is empty
    if os.path.exists(os.path.join(folder, UNFINISHED_FILE)):
        try:
            destroy(folder)  # which also drops its tables in PostgreSQL
        except GrigriError:  # Too little of it was made.
            _discard(folder)


def _discard(folder: str) -> None:
    stop(folder)
    shutil.rmtree(folder)  # It has not served, so it holds no instance and no mount.


def start(folder: str) -> None:
    """Return once the controller serves, on each node that it has on this host."""
    check_not_stopped(folder)  # before the lock too, which is held while its machines shut down
    if pid(folder) is None:
        SystemdService(folder).try_start()
    with failing_to("start the controller"), folder_lock(folder):
        check_not_stopped(folder)
        _start_nodes(folder)


def resume(folder: str) -> list[str]:
    """Boot its local machines and then serve, unless it does. The caller holds `folder_lock`.

    Returns why each machine that could not be booted was not.
    """
    failures: list[str] = [] if pid(folder) else _run("resume", folder)
    _start_nodes(folder)
    return failures


def _start_nodes(folder: str) -> None:
    for each in node_folders(folder).values():
        if pid(each) is None:
            _run("serve", each, first_node=folder)


def shut_down_machines(folder: str) -> list[str]:
    """Returns warnings. The caller holds `folder_lock`, and has stopped the controller."""
    return [
        f"{each} did not shut down in time, and was killed" for each in _run("shutdown", folder)
    ]


def is_stopped(folder: str) -> bool:
    """Whether a user has stopped it, so that only they may start it."""
    return os.path.exists(os.path.join(folder, STOPPED_FILE))


def check_not_stopped(folder: str) -> None:
    if is_stopped(folder):
        name = os.path.basename(folder)
        cure = f"run 'grigri start-controller {name}'"
        raise Conflict(f'controller "{name}" is stopped', cure=cure)


def add_nodes(folder: str, names: Iterable[str]) -> None:
    """Make folders for further nodes, which `start` then starts."""
    with folder_lock(folder):
        for name in names:
            os.makedirs(os.path.join(folder, NODES_FOLDER, name), 0o700, exist_ok=True)


def pid(folder: str) -> int | None:
    """The process that holds the controller's lock. Unlike a written pid, it is never stale."""
    try:
        with open(os.path.join(folder, PID_FILE)) as file:
            question = struct.pack(_FLOCK, fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0)
            kind, *_, holder = struct.unpack(_FLOCK, fcntl.fcntl(file, fcntl.F_GETLK, question))
    except FileNotFoundError:
        return None
    return None if kind == fcntl.F_UNLCK else int(holder)


def destroy(folder: str, *, force: bool = True) -> list[str]:
    """Stop the controller, release every instance that it has, and delete its folder.

    Returns why each cloud that could not be cleared was not. Without `force`, such a cloud keeps
    the folder from being deleted.
    """
    service = SystemdService(folder)
    if not os.path.isdir(folder):
        service.disable()
        return []
    with failing_to("destroy the controller"), folder_lock(folder):
        stop(folder)
        failures: list[str] = _run("purge", folder)
        if failures and not force:
            raise not_cleared(failures)
        service.disable()
        shutil.rmtree(folder)
    return failures


def run_subcommand(
    subcommand: str, folder: str, given: bytes, progress: Callable[[str], object]
) -> Any:
    """Run one that ends by itself. One that a killed client left running is stopped first."""
    with stopped(folder):
        return _run(subcommand, folder, given, progress)


def ask(subcommand: str, folder: str, given: bytes) -> Any:
    """Run one that changes nothing, beside whatever works in the folder."""
    return _run(subcommand, folder, given)


@contextlib.contextmanager
def stopped(folder: str) -> Iterator[None]:
    """Stop all that works in the folder, and let no other command start it meanwhile."""
    with folder_lock(folder):
        stop(folder)
        yield


def ready_value(answer: dict[str, Any]) -> Any:
    """What the controller's process answered, unless that is an error."""
    if error := answer.get("error"):
        raise error_class(error["code"])(error["cause"], cure=error["cure"])
    return answer["ready"]


def not_cleared(failures: list[str]) -> Unavailable:
    return Unavailable(
        f"cannot clear {'; '.join(failures)}",
        cure="fix that and try again, or run 'grigri kill-controller' to destroy all else and "
        "leave that as it is",
    )


@contextlib.contextmanager
def folder_lock(folder: str) -> Iterator[None]:
    with locked(folder) as exists:
        if not exists:
            cure = "put it back, or destroy what is left with 'grigri kill-controller'"
            raise Unavailable(f"{folder} is gone", cure=cure)
        yield


def stop(folder: str) -> None:
    """Kill the processes that work in the folder, and keep systemd from restarting them."""
    SystemdService(folder).try_stop()
    kill(folder)


def kill(folder: str) -> None:
    for each in node_folders(folder).values():
        _kill(each)


def _kill(folder: str) -> None:
    while holder := pid(folder):
        with contextlib.suppress(ProcessLookupError):
            process = pidfd_open(holder)
            try:
                if pid(folder) == holder:
                    pidfd_send_signal(process, signal.SIGKILL)
                    select.select([process], [], [])
            finally:
                os.close(process)


def _run(
    subcommand: str,
    folder: str,
    given: bytes = b"",
    progress: Callable[[str], object] = str,
    first_node: str = "",
) -> Any:
    folder = os.path.abspath(folder)
    serves = subcommand in ("create", "serve", "resume")
    stored = process_settings.stored_settings(first_node or folder)
    log = os.path.join(folder, LOG_FILE)
    with open(log, "ab") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "grigri.controller", subcommand, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            cwd="/",
            umask=0o022,
            start_new_session=True,
            env=process_settings.whole_environment(stored) if serves or stored else None,
            preexec_fn=process_settings.reset_process,
        )
    assert process.stdin and process.stdout
    try:
        if serves and stored:
            stored.check(process.pid)
        elif serves:
            process_settings.store_settings(first_node or folder, process.pid)
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(given)
        with process.stdout:
            while "progress" in (answer := json.loads(process.stdout.readline() or "{}")):
                progress(answer["progress"])
    except BaseException:
        with process:  # which closes its pipes and waits
            process.kill()
        raise
    if "ready" not in answer or not serves:
        process.wait()
    if not answer:
        with open(log, errors="replace") as file:
            last_words = file.read().strip().rpartition("\n")[2]
        raise Unavailable(f"its process ended with status {process.returncode}: {last_words}")
    process.returncode = 0  # It outlives this process on purpose: Popen need not warn of that.
    return ready_value(answer)
