"""Where the agent keeps things. The paths are Juju's, as charms rely on them."""

from pathlib import Path

from grigri.domain.frozen import frozen
from grigri.domain.managed_files import BOOT_LOCK
from grigri.domain.names import machine_tag, unit_tag


class Layout:
    def __init__(self, root: Path, machine: str) -> None:
        tag = machine_tag(machine)
        self.root = root
        self.boot_lock = root / BOOT_LOCK
        self.forgotten_units = root / "var/lib/juju/forgotten-units"
        self.agents = root / "var/lib/juju/agents"
        self.tools = root / "var/lib/juju/tools" / tag
        self.software = self.tools / "agent.pyz"
        self.juju_exec = root / "usr/bin/juju-exec"
        # Under the root, so that an agent in a folder can neither reboot nor stop its host.
        self.systemctl = root / "usr/bin/systemctl"
        self.logs = root / "var/log/juju"
        self.home = self.agents / tag
        self.password = self.home / "password"
        self.controller_addresses = self.home / "controller-addresses.json"
        self.socket = self.home / "agent.socket"
        self.archives = self.home / "charms"
        self.tasks = self.home / "tasks"
        self.storage_receipts = self.home / "storage"
        self.last_restore = self.home / "last-restore"
        self.containers = self.home / "containers"
        self.guests = self.home / "kvm/guests"
        self.guest_images = self.home / "kvm/images"
        self.guest_subnet = self.home / "kvm/subnet"

    def unit(self, name: str) -> "UnitLayout":
        return UnitLayout(self.agents / unit_tag(name))

    def unit_journals(self) -> list[Path]:
        return list(self.agents.glob("unit-*/journal.json"))

    def unit_tools(self, name: str) -> Path:
        """A link to `tools`."""
        return self.tools.with_name(unit_tag(name))


@frozen
class UnitLayout:
    home: Path

    @property
    def charm(self) -> Path:
        return self.home / "charm"

    @property
    def journal(self) -> Path:
        return self.home / "journal.json"
