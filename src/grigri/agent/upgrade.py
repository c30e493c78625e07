"""The agent replaces itself with the one that its controller serves, while nothing runs."""

import hashlib
import io
import os
import sys
from collections.abc import Callable

from grigri.agent.services import Services
from grigri.domain.errors import GrigriError, Invalid
from grigri.durable import write_durably
from grigri.retry import delays
from grigri.wire import paths


def follow_controller(services: Services, busy: Callable[[], object]) -> None:
    """Returns only if the agent was not started from a zipapp."""
    if not services.layout.software.exists():
        return
    own = hashlib.sha256(services.layout.software.read_bytes()).hexdigest()
    for pause in delays(5, 300):
        services.wait(lambda: services.view.agent_digest not in (own, ""))
        try:
            _replace(services, _download(services), busy)
        except (GrigriError, OSError) as error:
            services.log("WARNING", f"cannot upgrade the agent: {error}")
        services.wait(lambda: False, pause)


def _download(services: Services) -> bytes:
    software = io.BytesIO()
    if services.api.download(paths.AGENT_SOFTWARE, software) != services.view.agent_digest:
        raise Invalid("the download does not match its SHA-256")
    return software.getvalue()


def _replace(services: Services, software: bytes, busy: Callable[[], object]) -> None:
    while True:
        services.wait(lambda: not busy())
        with services.machine_lock.held():
            if not busy():  # a task may have come, and be waiting for this lock
                services.log("INFO", "restarting as the controller's version of the agent")
                services.outbox.flush()
                if not busy():
                    write_durably(services.layout.software, software, 0o644)
                    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
