"""Stopping a controller on this host until a user starts it, with its local machines.

The controller stops before its machines and serves after they boot, so it never sees them off. The
stop is on disk before any process ends, and each step is safe to repeat.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from grigri.client import hosted
from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.client.systemd_service import SystemdService
from grigri.clouds.local.descriptor import LOCAL
from grigri.domain.documents import Json
from grigri.domain.errors import GrigriError, Unsupported, failing_to, quoted
from grigri.durable import write_durably
from grigri.hosting.subcommands import STOPPED_FILE
from grigri.installer.installation import UNIT
from grigri.retry import polling
from grigri.wire.models import FindModels
from grigri.wire.status import Status

_SHUTTING_DOWN = b"its machines are shutting down\n"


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


def await_hooks(
    files: ClientFiles, name: str, timeout: float, progress: Callable[[str], None]
) -> list[str]:
    """Returns the local units that are still busy. One that cannot be asked is not waited for."""
    busy: list[str] = []
    if hosted.pid(files.hosted_folder(name)):
        with suppress(GrigriError), Client(files, name) as client:
            for _ in polling(timeout, 0.2, 1):
                if not (busy := list(_busy_units(client))):
                    break
                progress(f"Waiting for the hooks of {', '.join(busy)}")
    return busy


def _busy_units(client: Client) -> Iterator[str]:
    for model in client.call(FindModels()):
        if model.cloud_type == LOCAL.type and model.unit_count:
            client.model = model.uuid
            for application in client.call(Status())["applications"].values():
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
            write_durably(mark, b"" if keep_machines else _SHUTTING_DOWN)
        return _finish_stop(folder)


def start(folder: str, *, enable_service: bool = False) -> list[str]:
    """Returns once it serves, with why each machine that it could not boot did not."""
    mark, service = Path(folder, STOPPED_FILE), SystemdService(folder)
    if enable_service:
        with failing_to("enable the service"):
            service.check_host()
    with failing_to("start the controller"), hosted.folder_lock(folder):
        if was_stopped := mark.exists():
            _finish_stop(folder)  # or a machine that is shutting down would pass for running
            mark.unlink()
        try:
            failures = hosted.resume(folder)
        except GrigriError:
            if was_stopped:
                write_durably(mark, b"")
                hosted.kill(folder)
            raise
    # Only now, as systemd would put an obstacle in its journal and not before the user.
    if enable_service or service.is_enabled:
        with failing_to("start the service"):
            service.enable()
            service.start()
    return failures


def _finish_stop(folder: str) -> list[str]:
    hosted.stop(folder)
    mark = Path(folder, STOPPED_FILE)
    if mark.read_bytes() != _SHUTTING_DOWN:
        return []
    warnings = hosted.shut_down_machines(folder)
    write_durably(mark, b"")
    return warnings
