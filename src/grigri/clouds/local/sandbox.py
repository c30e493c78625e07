"""One machine: its record, its folder and its processes.

The record is made first and removed last, so nothing of a machine exists that a listing misses.
Its disk appears whole, by a rename, and disappears the same way.
"""

import contextlib
import json
import os
import platform
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, TypedDict, TypeVar

from grigri.clouds.local.cgroups import Job
from grigri.clouds.local.identities import Identity
from grigri.clouds.local.overlays import STACK
from grigri.clouds.local.programs import last_line, run, script_command
from grigri.clouds.protocol import Instance, InstanceState, PassingFailure
from grigri.domain.bases import juju_arch
from grigri.durable import write_durably
from grigri.file_locks import locked
from grigri.retry import polling

_CONFIG_FILE = "plan.json"
_LOST_HOSTNAME = "unknown"
_POWER_OFF = signal.SIGRTMIN + 4  # to systemd
_POLLS_PER_SIGNAL = 40
_MOST_AT_ONCE = 32

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class BootConfig(TypedDict):
    """All that the supervisor needs to know."""

    hostname: str
    init: str
    privileged: bool
    many_users: bool
    layers: dict[str, list[str]]  # those under each overlaid folder, from the top down
    masked: bool  # whether the supervisor must hide what is private in them
    shared: dict[str, str]  # the host's folders, by their place in the machine
    hub: int
    ip: str  # the program
    bridge: str
    mac: str
    address: str  # with its prefix length
    gateway: str


@dataclass(frozen=True)
class Record:
    token: str
    hostname: str
    address: str
    image: str | None = None  # the base whose image lies under its disk, if not the host's root

    @property
    def id(self) -> str:
        return f"{self.hostname}-{self.token[:8]}"

    @property
    def id_is_lost(self) -> bool:
        return isinstance(self, DamagedRecord) and self.hostname == _LOST_HOSTNAME

    def has_id(self, instance_id: str) -> bool:
        if self.id_is_lost:
            return instance_id.endswith(f"-{self.token[:8]}")
        return instance_id == self.id


@dataclass(frozen=True)
class DamagedRecord(Record):
    """Its machine is still listed and can be released, but cannot boot, as its image is unknown."""

    fault: str = ""


class Sandbox:
    def __init__(self, record: Record, machines: Path, cloud_name: str) -> None:
        self.record = record
        self._file = machines / f"{record.token}.json"
        self._folder = machines / record.token
        self._launched = self._folder / "launched"
        self._config_file = self._folder / _CONFIG_FILE
        self._boot_reason = self._folder / "boot-reason"  # if grigri booted it again unasked
        self._kept_off = self._folder / "kept-off"  # from a user's stop until their start
        self._halted = self._folder / "halted"  # while a snapshot is made or restored
        self._masked = self._folder / "masked"  # The supervisor marks the first mask.
        self.disk = self._folder / "disk"  # missing if nothing was written over its frozen layers
        self._stack = self._folder / STACK
        self._scrap = self._folder / "scrap"  # a disk that is half made or half removed
        self._job = Job(f"{cloud_name}-{record.token}", self._folder)

    @property
    def state(self) -> InstanceState:
        if not self._launched.exists():
            return "incomplete"
        return "running" if self._job.running else "stopped"

    @property
    def has_processes(self) -> bool:
        """Even one whose launch or release was cut short may."""
        return self._job.running

    @property
    def cgroup(self) -> Path:
        return self._job.cgroup

    @property
    def is_kept_off(self) -> bool:
        return self._kept_off.exists()

    @property
    def is_halted(self) -> bool:
        return self._halted.exists()

    @property
    def may_boot(self) -> bool:
        """Whether it is off, and not because a user or a snapshot wants it so."""
        return self.state == "stopped" and not (self.is_kept_off or self.is_halted)

    @property
    def missed_reboot(self) -> bool:
        """Whether it shut down with no supervisor to boot it again, or to say why it stopped.

        A system that was killed outright leaves its journal's cgroup behind. Other services may
        leave theirs even at a shutdown.
        """
        if not self.may_boot or last_line(self._job.log):
            return False
        return not (self._job.cgroup / "machine/system.slice/systemd-journald.service").exists()

    def hub_namespaces(self) -> tuple[Path, Path] | None:
        """The user and network namespaces of the hub, as its supervisor holds them open."""
        with contextlib.suppress(OSError, KeyError):
            if supervisor := self._job.find("supervisor.py") or self._job.find("keeper.py"):
                files = Path(f"/proc/{supervisor}/fd").iterdir()
                held = {str(file.readlink()).partition(":")[0]: file for file in files}
                return held["user"], held["net"]
        return None

    def describe(self) -> Instance:
        record, state = self.record, self.state
        message = state if state == "running" else last_line(self._job.log) or state
        if state == "stopped" and self.is_kept_off:
            message = "powered off"
        elif state == "stopped" and self.is_halted:
            message = "halted for a snapshot"
        if message == "stopped":
            message = "its supervisor was killed, or the host restarted"
        if state == "running" and (reason := last_line(self._boot_reason)):
            message += f"; booted again, as {reason}"
        if state == "running" and self._awaits_mask():
            message += "; reboot it to hide the host's private files from it"
        if isinstance(record, DamagedRecord):
            message += f"; {record.fault}"
        addresses = (record.address,) if record.address else ()
        instance = Instance(record.id, record.token, state, message, addresses, _hardware())
        return replace(instance, id_is_lost=record.id_is_lost)

    def _awaits_mask(self) -> bool:
        """Whether a release that had no masks booted it."""
        is_due = bool(_read_config(self._folder).get("masked"))
        return is_due and not self._masked.exists()

    def register(self) -> None:
        self._file.parent.mkdir(exist_ok=True)
        write_durably(self._file, json.dumps(asdict(self.record)).encode(), 0o644)

    def held(self) -> AbstractContextManager[bool]:
        """The lock for any change to this machine. Yields whether the machine still exists."""
        return locked(self._file)

    def make_disk(self, fill: Callable[[Path], None], identity: Identity) -> None:
        """Have `fill` make the machine's own layer, unless it has one."""
        if not (self.disk.exists() or self._stack.exists()):
            self._folder.mkdir(exist_ok=True)
            identity.remove_tree(self._scrap)
            fill(self._scrap)
            self._scrap.rename(self.disk)

    def upgrade_disk(self, config: BootConfig) -> None:
        """Do now what its first boot with a mask would, as a frozen layer cannot be changed."""
        if config["masked"] and not self._masked.exists():
            self._config_file.write_text(json.dumps(config))
            run(*script_command("supervisor.py"), "--upgrade-disk", str(self._folder), timeout=None)

    def adopt_disk(self, *, kept_off: bool) -> None:
        """Count as launched and upgraded, with the layers that a snapshot has given it."""
        self._masked.touch()
        self._launched.touch()
        (self.keep_off if kept_off else self.allow_boot)()

    def boot(self, config: BootConfig, reason: str = "") -> None:
        self._boot_reason.write_text(reason)
        self._config_file.write_text(json.dumps(config))
        self._job.start([*script_command("supervisor.py"), str(self._folder)])
        self._launched.touch()

    def renew_supervisor(self, config: BootConfig) -> None:
        """Have a new supervisor do the next boot, if the one that runs lacks masks and volumes."""
        is_older = "masked" not in _read_config(self._folder)
        if is_older and (older := self._job.find("keeper.py")):  # as that release named it
            self._job.add([*script_command("supervisor.py"), str(self._folder), str(older)])
            write_durably(self._config_file, json.dumps(config).encode(), 0o644)

    def enter_command(self) -> list[str]:
        return [*script_command("exec.py"), str(self._job.cgroup)]

    def keep_off(self) -> None:
        write_durably(self._kept_off, b"", 0o644)

    def allow_boot(self) -> None:
        self._kept_off.unlink(missing_ok=True)

    def halt(self) -> None:
        """Let nothing boot it again before `end_halt`."""
        with self.held() as exists:
            if exists and not self.is_halted:
                write_durably(self._halted, b"", 0o644)

    def end_halt(self) -> None:
        self._halted.unlink(missing_ok=True)

    def resume(self, config: BootConfig) -> None:
        """One that fails to boot is an ordinary stopped machine, and holds up no second try."""
        with self.held() as exists:
            if exists and self.is_halted:
                try:
                    if self.state == "stopped" and not self.is_kept_off:
                        self.boot(config)
                finally:
                    self.end_halt()

    def begin_shutdown(self) -> None:
        """Ask its systemd to stop its services and power off. One that is rebooting misses that."""
        if self.state == "running":
            with contextlib.suppress(PassingFailure):  # The shutdown may end the command itself.
                run(*self.enter_command(), "sh", "-c", f"kill -{_POWER_OFF} 1")

    def stop(self) -> None:
        """Kill its processes."""
        self._job.stop()

    def destroy(self, remove: Callable[[Path], None]) -> None:
        """`remove` is given its folder."""
        with self.held() as exists:
            if exists:
                self._launched.unlink(missing_ok=True)
                self.stop()
                if self.disk.exists():
                    self.disk.rename(self._scrap)
                self._stack.unlink(missing_ok=True)
                remove(self._folder)
                self._file.unlink()


def in_parallel(act: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """A failure is raised once every item has had its turn."""
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        futures = [pool.submit(act, item) for item in items]
    return [future.result() for future in futures]


def shut_down_cleanly(boxes: Sequence[Sandbox], timeout: float) -> list[Sandbox]:
    """Returns those that had to be killed."""
    for attempt in polling(timeout, 0.05):
        if not (running := [box for box in boxes if box.state == "running"]):
            break
        if attempt % _POLLS_PER_SIGNAL == 1:  # again, for one that was still booting
            in_parallel(Sandbox.begin_shutdown, running)
    for box in boxes:
        with box.held():
            box.stop()
    return running


def read_records(machines: Path) -> list[Record]:
    records = []
    for file in sorted(machines.glob("[!.]*.json")):
        try:
            records.append(_read_record(file))
        except FileNotFoundError:
            continue  # released meanwhile
        except (OSError, ValueError, TypeError) as error:
            records.append(_salvage(file, error))
    return records


def _read_record(file: Path) -> Record:
    record = Record(**json.loads(file.read_bytes()))
    IPv4Address(record.address)
    if record.token != file.stem:
        raise ValueError("it has another machine's token")
    return record


def _read_config(folder: Path) -> dict[str, Any]:
    """The last boot's. Empty if it is damaged, or its machine is being booted or removed."""
    try:
        return dict(json.loads((folder / _CONFIG_FILE).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _salvage(file: Path, error: Exception) -> DamagedRecord:
    """The last boot's config has the name and the address, so the instance keeps its id."""
    config = _read_config(file.with_suffix(""))
    hostname = str(config.get("hostname") or _LOST_HOSTNAME)
    try:
        address = str(IPv4Address(str(config.get("address")).partition("/")[0]))
    except ValueError:
        address = ""
    fault = f"cannot read its record {file} ({error}): repair that, or remove the machine"
    return DamagedRecord(file.stem, hostname, address, fault=fault)


def _hardware() -> dict[str, str]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "arch": juju_arch(platform.machine()),
        "cores": str(os.cpu_count()),
        "mem": f"{memory // 2**20}M",
    }
