"""Stopping a controller on this host until a user starts it, with its local machines.

The controller stops before its machines and serves after they boot, so it never sees them off. The
stop is on disk before any process ends, and each step is safe to repeat.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from grigri.client import hosted
from grigri.client.config.files import ClientFiles
from grigri.client.node_folders import owner_sockets
from grigri.client.systemd_service import SystemdService
from grigri.clouds.local.descriptor import LOCAL
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError, Unsupported, failing_to, quoted
from grigri.durable import write_durably
from grigri.hosting.subcommands import STOPPED_FILE
from grigri.installer.installation import UNIT
from grigri.retry import polling
from grigri.wire.connection import Connection
from grigri.wire.models import FindModels
from grigri.wire.requests import send
from grigri.wire.status import Status

HOOK_SECONDS = 60

# What `STOPPED_FILE` holds. It is empty once the machines are off.
_SHUTTING_DOWN = b"its machines are shutting down\n"
_MACHINES_KEPT = b"its machines were left running\n"


def folder_on_this_host(files: ClientFiles, name: str, verb: str) -> str:
    """`verb` is "start" or "stop"."""
    if not files.is_hosted(name):
        files.controller(name)
        raise Unsupported(
            f"controller {quoted(name)} does not run on this host",
            cure=f"on each of its hosts, run 'sudo systemctl {verb} {UNIT}', or "
            f"'grigri {verb}-controller' if it was bootstrapped there",
        )
    return files.hosted_folder(name)


def await_hooks(folder: str, timeout: float, progress: Callable[[str], None]) -> list[str]:
    """Returns the local units that are still busy. None is, if the controller does not answer."""
    busy: list[str] = []
    # Not a `Client`, which would start the controller, and ask again if it were silent.
    with suppress(GrigriError), closing(Connection(owner_sockets(folder))) as connection:
        connection.longest_silence = min(timeout, connection.longest_silence)
        for _ in polling(timeout, 0.2, 1):
            if not (busy := list(_busy_units(connection))):
                break
            progress(f"Waiting for the hooks of {', '.join(busy)}")
    return busy


def _busy_units(connection: Connection) -> Iterator[str]:
    for model in send(connection, FindModels()):
        if model.cloud_type == LOCAL.type and model.unit_count:
            for application in send(connection, Status(), model.uuid)["applications"].values():
                yield from (f"{model.name}:{unit}" for unit in _executing(application.get("units")))


def _executing(units: Json | None) -> Iterator[str]:
    for name, unit in (units or {}).items():
        if unit["juju-status"]["current"] == "executing":
            yield name
        yield from _executing(unit.get("subordinates"))


def stop(folder: str, *, keep_machines: bool) -> list[str]:
    """Returns a warning for each machine that had to be killed."""
    mark = Path(folder, STOPPED_FILE)
    with failing_to("stop the controller"), hosted.folder_lock(folder):
        if not (keep_machines and mark.exists()):
            write_durably(mark, _MACHINES_KEPT if keep_machines else _SHUTTING_DOWN)
        return _finish_stop(folder)


def start(folder: str, *, enable_service: bool = False) -> list[str]:
    """Returns once it serves, with why each machine that it could not boot did not."""
    mark, service = Path(folder, STOPPED_FILE), SystemdService(folder)
    if enable_service:
        with failing_to("enable the service"):
            service.check_host()
    with failing_to("start the controller"), hosted.folder_lock(folder):
        kept_machines = _has_kept_machines(folder)
        if was_stopped := mark.exists():
            _finish_stop(folder)  # or a machine that is shutting down would pass for running
            mark.unlink()
        try:
            failures = hosted.resume(folder)
        except GrigriError:
            if was_stopped:
                write_durably(mark, _MACHINES_KEPT if kept_machines else _SHUTTING_DOWN)
                with suppress(GrigriError):
                    _finish_stop(folder)  # Its machines may have booted.
            raise
    # Only now, as systemd would put an obstacle in its journal and not before the user.
    if enable_service or service.is_enabled:
        with failing_to("start the service"):
            service.enable()
            service.start()
    return failures


@contextmanager
def stopping_again_on_failure(folder: str, progress: Callable[[str], None]) -> Iterator[None]:
    """For a request that needs a stopped controller started, and that it may yet refuse."""
    keep_machines = _has_kept_machines(folder)
    try:
        yield
    except GrigriError:
        if not keep_machines:
            await_hooks(folder, HOOK_SECONDS, progress)
        progress("Stopping the controller again")
        stop(folder, keep_machines=keep_machines)
        raise


def _has_kept_machines(folder: str) -> bool:
    return hosted.is_stopped(folder) and Path(folder, STOPPED_FILE).read_bytes() == _MACHINES_KEPT


def _finish_stop(folder: str) -> list[str]:
    hosted.stop(folder)
    mark = Path(folder, STOPPED_FILE)
    if mark.read_bytes() != _SHUTTING_DOWN:
        return []
    warnings = hosted.shut_down_machines(folder)
    write_durably(mark, b"")
    return warnings
