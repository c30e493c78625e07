"""The agent's part in a stop: it lets what runs end, and may then have to power its system off."""

import subprocess
import time
from typing import NoReturn

from grigri.agent.services import Services
from grigri.domain.errors import GrigriError
from grigri.wire.agent import ReportDrained
from grigri.wire.view import View

_GRACE_SECONDS = 300.0  # After that a hook is cut off, and runs again at the next start.
_PAUSE_SECONDS = 5.0


def follow_stops(services: Services) -> NoReturn:
    """Units' workers begin nothing while the view says that the machine is stopping."""
    done = None

    def is_due() -> bool:
        return services.view.machine.stopping and _step(services.view) != done

    while True:
        services.wait(is_due)
        view = services.view
        try:
            if view.machine.power_off:
                _power_off(services)
            elif view.machine.stopping:
                _drain(services, view)
            done = _step(view)
        except (GrigriError, OSError) as error:
            services.log("WARNING", f"cannot stop the machine, and will try again: {error}")
            time.sleep(_PAUSE_SECONDS)


def _step(view: View) -> tuple[int, int, bool]:
    return view.restored, view.machine.stopped_at, view.machine.power_off


def _drain(services: Services, view: View) -> None:
    with services.activity.paused(_GRACE_SECONDS) as is_idle:
        if not is_idle:
            services.log("WARNING", "stopping, though a hook or a task is still running")
    services.log("INFO", "running no more hooks, as the machine is being stopped")
    services.outbox.flush()
    services.api.call(ReportDrained(view.machine.stopped_at))


def _power_off(services: Services) -> None:
    systemctl = services.layout.systemctl
    asked = subprocess.run([systemctl, "poweroff"], capture_output=True, text=True, check=False)
    if asked.returncode > 0:  # The shutdown may have killed it.
        raise GrigriError(asked.stderr.strip())
