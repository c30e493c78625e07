"""Rebooting the machine for `juju-reboot`. The caller holds the machine lock to the end."""

import subprocess
from typing import NoReturn

from grigri.agent.services import Services
from grigri.domain.errors import GrigriError

_LONGEST_SHUTDOWN = 600


def reboot(services: Services) -> NoReturn:
    services.log("INFO", "rebooting, as a charm has asked")
    services.outbox.flush()
    # Found through the layout, so that an agent rooted in a folder cannot reboot its host.
    systemctl = services.layout.juju_exec.with_name("systemctl")
    asked = subprocess.run([systemctl, "reboot"], capture_output=True, text=True, check=False)
    if asked.returncode <= 0:  # the shutdown may have killed it
        services.wait(lambda: False, _LONGEST_SHUTDOWN)
    raise GrigriError(f"cannot reboot: {asked.stderr.strip() or 'the machine is still up'}")
