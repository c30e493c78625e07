"""Making a unit's storage ready on the machine, and taking it away."""

from grigri.agent.hook import Mount, Unmount
from grigri.agent.services import Services
from grigri.wire.hooks import Committed
from grigri.wire.view import UnitView


def change_mount(services: Services, unit: UnitView, step: Mount | Unmount) -> Committed:
    del services, unit, step
    return Committed(0)


def restore_mounts(services: Services, unit: UnitView) -> None:
    """At the unit's start: mount again what a reboot has unmounted."""
    del services, unit
