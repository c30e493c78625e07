"""The local cloud's volumes. Each is a private folder, with its content and its attachment.

A volume has one attachment file, so one machine. That is written before the content is mounted,
and removed once no process of the machine can reach the content. A volume changes under a lock on
its folder, which is taken before its machine's.
"""

import contextlib
import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.programs import TIMEOUT_SECONDS, os_errors_as_transient, script_command
from grigri.clouds.local.sandbox import Sandbox
from grigri.clouds.local.volumes.hotplug import parse_mounts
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

    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        box = next((box for box in self._sandboxes() if box.record.has_id(instance_id)), None)
        if box is None:
            raise PermanentFailure(f"the local cloud has no instance {quoted(instance_id)}")
        with os_errors_as_transient():
            self._create(spec)
        with self._held(spec.name) as volume:
            if not (volume and (volume / CONTENT).is_dir()):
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
                _check_holds_no_mount(volume)
                current_identity().remove_tree(volume)
            current_identity().remove_tree(self._draft(name))

    def disown(self, name: str) -> None:
        with self._held(name) as volume:
            if volume:
                self._take_back(volume)
                self._released.mkdir(0o700, exist_ok=True)
                volume.rename(self._released / name)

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


def _check_holds_no_mount(volume: Path) -> None:
    """`rm` would stop at another filesystem, but not at a bind mount of the same one."""
    for mount in parse_mounts(Path("/proc/self/mountinfo").read_bytes()):
        if mount.point.is_relative_to(volume):
            raise PermanentFailure(f"the host has a mount at {mount.point}", cure="unmount it")
