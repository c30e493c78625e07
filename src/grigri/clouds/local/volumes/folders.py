"""The local cloud's volumes. Each is a private folder, with its content and its attachment.

A volume has one attachment file, so one machine. That is written before the content is mounted,
and removed once no process of the machine can reach the content. A volume changes under a lock on
its folder, which is taken before its machine's.
"""

import contextlib
import itertools
import json
import shutil
import subprocess
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.overlays import read_stack
from grigri.clouds.local.programs import (
    TIMEOUT_SECONDS,
    exchange,
    flush_filesystem,
    os_errors_as_transient,
    script_command,
)
from grigri.clouds.local.sandbox import Sandbox
from grigri.clouds.local.snapshots.catalogue import SavedVolume
from grigri.clouds.local.snapshots.stacks import Stacks, check_holds_no_mount
from grigri.clouds.local.volumes.mounts import ATTACHMENT, CONTENT, read_attachment
from grigri.clouds.protocol import PassingFailure, PermanentFailure, VolumeSpec
from grigri.domain.errors import quoted
from grigri.durable import write_durably
from grigri.file_locks import locked

if TYPE_CHECKING:
    from grigri.clouds.local.volumes.mounts import Attachment


class LocalVolumes:
    def __init__(
        self, folder: Path, released: Path, sandboxes: Callable[[], list[Sandbox]]
    ) -> None:
        """`released` is where a disowned volume goes, and outlives the controller."""
        self._folder = folder
        self._released = released
        self._sandboxes = sandboxes
        self._stacks = Stacks(folder.parent)

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        box = next((box for box in self._sandboxes() if box.record.has_id(instance_id)), None)
        if box is None:
            raise PermanentFailure(f"the local cloud has no instance {quoted(instance_id)}")
        with os_errors_as_transient():
            self._create(spec)
        with self._held(spec.name) as volume:
            if not (volume and _has_content(volume)):
                missing = self._folder / spec.name / CONTENT
                raise PermanentFailure(f"{missing} is missing", cure="put it back")
            if (holder := self._holder(volume)) and holder.record != box.record:
                raise PermanentFailure(
                    f"the instance {holder.record.id} has its volume",
                    cure="remove that machine, or attach the storage to a unit on it",
                )
            with box.held():
                _record(volume, {"token": box.record.token, "path": spec.path, "leaving": False})
                _hotplug(box, volume, "apply")
        return ""

    def names(self) -> list[str]:
        return sorted(each.name for each in self._folder.glob("[!.]*"))

    def detach(self, name: str, instance_id: str) -> None:
        with self._held(name) as volume:
            holder = self._holder(volume) if volume else None
            if volume and (holder is None or holder.record.has_id(instance_id)):
                self._take_back(volume)

    def destroy(self, name: str) -> None:
        with self._held(name) as volume:
            if volume:
                self._take_back(volume)
                check_holds_no_mount(volume)
                current_identity().remove_tree(volume)
            current_identity().remove_tree(self._draft(name))
        self._stacks.try_collecting()

    def disown(self, name: str) -> None:
        with self._held(name) as volume:
            if volume:
                self._take_back(volume)
                self._released.mkdir(0o700, exist_ok=True)
                if read_stack(str(volume)):
                    self._flatten(volume)
                current_identity().remove_tree(self._draft(name))
                volume.rename(self._free_place(name))
        self._stacks.try_collecting()

    def folders(self, names: Collection[str]) -> list[Path]:
        """Of those that have been made."""
        return [self._folder / name for name in self.names() if name in names]

    def freeze(self, names: Collection[str]) -> list[SavedVolume]:
        saved = []
        for name in sorted(names):
            with self._held(name) as volume:
                if volume:
                    self._check_is_unmounted(volume)
                    if not _has_content(volume):
                        raise PermanentFailure(f"{volume / CONTENT} is missing", cure="put it back")
                    stack = self._stacks.freeze(volume / CONTENT)
                    saved.append(SavedVolume(name, stack, read_attachment(str(volume))))
        return saved

    def rewind(self, saved: Sequence[SavedVolume], present: Collection[str]) -> None:
        """Bring back those that were saved, and discard the others that are present."""
        for name in set(present) - {each.name for each in saved}:
            with self._held(name) as volume:
                if volume:
                    self._check_is_unmounted(volume)
                    self._stacks.discard(volume)
        for each in saved:
            self._folder.mkdir(0o700, exist_ok=True)
            (volume := self._folder / each.name).mkdir(0o700, exist_ok=True)
            with self._held(each.name):
                self._check_is_unmounted(volume)
                self._stacks.rewind(volume / CONTENT, each.stack)
                if not each.attachment:
                    (volume / ATTACHMENT).unlink(missing_ok=True)
                elif each.attachment != read_attachment(str(volume)):
                    _record(volume, each.attachment)

    def _check_is_unmounted(self, volume: Path) -> None:
        if (holder := self._holder(volume)) and holder.has_processes:
            cause = f"{holder.record.id} is running, and has the volume {volume.name}"
            raise PassingFailure(cause, cure="stop or remove that machine")

    def _flatten(self, volume: Path) -> None:
        """Put a plain copy in its place, as layers stay with the cloud."""
        identity, draft = current_identity(), self._draft(volume.name)
        identity.remove_tree(draft)
        draft.mkdir(0o700)
        arguments = [str(volume), str(draft / CONTENT), "privileged" * identity.privileged]
        identity.run_as_root(*script_command("overlays.py"), *arguments)
        flush_filesystem(draft)
        exchange(draft, volume)

    def _free_place(self, name: str) -> Path:
        """A snapshot can bring back a volume that was released before."""
        names = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
        return next(place for each in names if not (place := self._released / each).exists())

    def _create(self, spec: VolumeSpec) -> None:
        """It appears whole, so content that is missing later is never made anew."""
        self._folder.mkdir(0o700, exist_ok=True)
        with locked(self._folder):
            if (self._folder / spec.name).exists():
                return
            if (released := self._released / spec.name).exists():  # A restore has its record back.
                raise PermanentFailure(
                    f"its volume was released to {released}", cure=f"move that to {self._folder}"
                )
            if spec.size_mib > (total := shutil.disk_usage(self._folder).total >> 20):
                raise PermanentFailure(
                    f"the host's disk holds {total}M, and {spec.size_mib}M was asked for"
                )
            draft = self._draft(spec.name)
            draft.mkdir(0o700, exist_ok=True)
            (draft / CONTENT).mkdir(exist_ok=True)
            (draft / CONTENT).chmod(0o755)
            draft.rename(self._folder / spec.name)

    def _draft(self, name: str) -> Path:
        return self._folder / f".{name}"

    @contextlib.contextmanager
    def _held(self, name: str) -> Iterator[Path | None]:
        """Yields its folder, if it has one."""
        volume = self._folder / name
        with os_errors_as_transient(), locked(volume):
            yield volume if volume.exists() else None

    def _holder(self, volume: Path) -> Sandbox | None:
        """A machine's record outlasts its processes, so one that has none holds nothing."""
        attachment = read_attachment(str(volume))
        token = attachment and attachment["token"]
        return next((box for box in self._sandboxes() if box.record.token == token), None)

    def _take_back(self, volume: Path) -> None:
        attachment = read_attachment(str(volume))
        if attachment and (box := self._holder(volume)):
            with box.held():
                _record(volume, {**attachment, "leaving": True})  # or a reboot could mount it
                _hotplug(box, volume, "apply")
                if user := _hotplug(box, volume, "user"):
                    kind, _, name = user.partition(" ")
                    raise PassingFailure(
                        f"the {kind} {quoted(name)} on {box.record.hostname} still uses it",
                        cure="end that, or stop or remove its machine",
                    )
        (volume / ATTACHMENT).unlink(missing_ok=True)


def _has_content(volume: Path) -> bool:
    return (volume / CONTENT).is_dir() or bool(read_stack(str(volume)))


def _record(volume: Path, attachment: "Attachment") -> None:
    write_durably(volume / ATTACHMENT, json.dumps(attachment).encode())


def _hotplug(box: Sandbox, volume: Path, step: Literal["apply", "user"]) -> str:
    """A machine that is off has no mounts. It gets its volumes when it boots."""
    if not box.has_processes:
        return ""
    command = script_command("volumes/hotplug.py")
    command += [step, str(volume), box.record.token, str(box.cgroup)]
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise PassingFailure(f"{box.record.id} did not answer in {TIMEOUT_SECONDS} s") from None
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise PassingFailure(f"cannot change the mounts of {box.record.id}: {cause}")
    return done.stdout.strip()
