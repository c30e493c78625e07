"""Saving and restoring. A machine is halted before any of its disks changes, until it is resumed.

So a call that is killed leaves nothing running on half of its work, and is finished by the next.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from grigri.clouds.local.overlays import read_stack
from grigri.clouds.local.programs import flush_filesystem, os_errors_as_transient
from grigri.clouds.local.sandbox import (
    BootConfig,
    DamagedRecord,
    Record,
    Sandbox,
    in_parallel,
    shut_down_cleanly,
)
from grigri.clouds.local.snapshots.catalogue import Catalogue, Manifest, SavedMachine
from grigri.clouds.local.snapshots.stacks import MOST_LAYERS, Stacks
from grigri.clouds.local.snapshots.underneath import Roots
from grigri.clouds.local.volumes.folders import LocalVolumes
from grigri.clouds.protocol import Instance, PermanentFailure
from grigri.clouds.snapshots import Drift

_SHUTDOWN_SECONDS = 330  # A machine gives each of its kvm guests 300.


@dataclass(frozen=True)
class Machines:
    """What snapshots need of the provider."""

    all: Callable[[], list[Sandbox]]
    of: Callable[[Record], Sandbox]
    boot_configs: Callable[[], Callable[[Record], BootConfig]]  # It starts the network.


class LocalSnapshots:
    def __init__(
        self, folder: Path, machines: Machines, volumes: LocalVolumes, roots: Roots
    ) -> None:
        self._folder = folder
        self._machines, self._volumes, self._roots = machines, volumes, roots
        self._catalogue, self._stacks = Catalogue(folder), Stacks(folder)

    def check(self, tokens: Collection[str], volumes: Collection[str]) -> None:
        boxes = self._boxes(tokens)
        if lost := set(tokens) - {box.record.token for box in boxes}:
            cause = f"the local cloud has no instance of the launch {min(lost)}"
            raise PermanentFailure(cause, cure="run 'grigri audit' to find its machine")
        for box in boxes:
            if isinstance(box.record, DamagedRecord):
                raise PermanentFailure(box.record.fault)
            if box.state == "incomplete":
                cause = f"{box.record.id} has not finished its launch"
                raise PermanentFailure(cause, cure="run 'grigri wait' first")
        for holder in [box.disk.parent for box in boxes] + self._volumes.folders(volumes):
            if len(read_stack(str(holder))) >= MOST_LAYERS:
                raise PermanentFailure(
                    f"{holder} has {MOST_LAYERS} layers, the most there can be, and the "
                    "controller's log says why they could not be merged",
                    cure="restore an earlier snapshot, or deploy the model again",
                )

    def save(self, snapshot: str, tokens: Collection[str], volumes: Collection[str]) -> None:
        with os_errors_as_transient():
            if self._catalogue.read(snapshot):
                return
            self.check(tokens, volumes)
            config_of = self._machines.boot_configs()
            boxes = self._boxes(tokens)
            in_parallel(Sandbox.halt, boxes)
            shut_down_cleanly(boxes, _SHUTDOWN_SECONDS)
            machines = in_parallel(lambda box: self._freeze(box, config_of(box.record)), boxes)
            manifest = Manifest(machines, self._volumes.freeze(volumes))
            flush_filesystem(self._folder)
            with self._stacks.unchanging():
                self._catalogue.write(snapshot, manifest)

    def restore(
        self, snapshot: str, tokens: Collection[str] = (), volumes: Collection[str] = ()
    ) -> list[Instance]:
        with os_errors_as_transient():
            saved = self._manifest(snapshot)
            if fatal := next((each for each in self._drift(saved) if each.is_fatal), None):
                raise PermanentFailure(fatal.cause, cure=fatal.cure)
            kept = {machine.record.token for machine in saved.machines}
            in_parallel(_cut_power, self._boxes({*tokens, *kept}))
            for box in self._boxes(set(tokens) - kept):
                box.destroy(self._stacks.discard)
            self._volumes.rewind(saved.volumes, volumes)
            return in_parallel(self._rewind, saved.machines)

    def resume(self, tokens: Collection[str]) -> None:
        if boxes := [box for box in self._boxes(tokens) if box.is_halted]:
            with os_errors_as_transient():
                config_of = self._machines.boot_configs()
                in_parallel(lambda box: box.resume(config_of(box.record)), boxes)

    def delete(self, snapshot: str) -> None:
        with os_errors_as_transient():
            self._catalogue.remove(snapshot)

    def ids(self) -> list[str]:
        return self._catalogue.ids()

    def size(self, snapshot: str) -> int:
        with os_errors_as_transient():
            return self._stacks.size(self._manifest(snapshot).layers)

    def drift(self, snapshot: str) -> list[Drift]:
        try:
            with os_errors_as_transient():
                return self._drift(self._manifest(snapshot))
        except PermanentFailure as error:
            return [Drift(error.cause, error.cure or "", is_fatal=True)]

    def collect(self) -> None:
        with os_errors_as_transient():
            self._stacks.collect()

    def _boxes(self, tokens: Collection[str]) -> list[Sandbox]:
        return [box for box in self._machines.all() if box.record.token in tokens]

    def _manifest(self, snapshot: str) -> Manifest:
        if saved := self._catalogue.read(snapshot):
            return saved
        raise PermanentFailure(f"its disks are not in {self._folder}", cure="remove the snapshot")

    def _drift(self, saved: Manifest) -> list[Drift]:
        found = [self._roots.drift(machine) for machine in saved.machines]
        for layer in self._stacks.missing(saved.layers)[:1]:
            cure = "put it back, or remove the snapshot"
            found.append(Drift(f"its layer {layer} is missing", cure, is_fatal=True))
        owners = {machine.record.address: machine.record for machine in saved.machines}
        for record in (box.record for box in self._machines.all()):
            if owners.get(record.address, record).token != record.token:
                cause = f"{record.id} has the address of {owners[record.address].id}"
                found.append(Drift(cause, "remove that machine", is_fatal=True))
        return [each for each in dict.fromkeys(found) if each]

    def _freeze(self, box: Sandbox, config: BootConfig) -> SavedMachine:
        with box.held():
            box.upgrade_disk(config)
            stack = self._stacks.freeze(box.disk, config["layers"])
        return SavedMachine(box.record, stack, box.is_kept_off, *self._roots.identify(box.record))

    def _rewind(self, saved: SavedMachine) -> Instance:
        box = self._machines.of(saved.record)
        if box.record not in (each.record for each in self._boxes([saved.record.token])):
            box.register()
        box.halt()
        with box.held():
            self._stacks.rewind(box.disk, saved.stack)
            box.adopt_disk(kept_off=saved.is_kept_off)
        return box.describe()


def _cut_power(box: Sandbox) -> None:
    box.halt()
    with box.held():
        box.stop()
