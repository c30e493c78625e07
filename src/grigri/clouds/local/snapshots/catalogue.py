"""What each snapshot holds. A snapshot is one file, which is written last and removed first."""

import contextlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from grigri.clouds.local.sandbox import Record
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.errors import quoted
from grigri.durable import write_durably

if TYPE_CHECKING:
    from grigri.clouds.local.volumes.mounts import Attachment


@dataclass(frozen=True)
class SavedMachine:
    record: Record
    stack: list[str]
    is_kept_off: bool
    base: str
    root_version: str  # of the image or the host's root that lies under its layers


@dataclass(frozen=True)
class SavedVolume:
    name: str
    stack: list[str]
    attachment: "Attachment | None"


@dataclass(frozen=True)
class Manifest:
    machines: list[SavedMachine]
    volumes: list[SavedVolume]

    @property
    def layers(self) -> set[str]:
        stacks = [each.stack for each in self.machines] + [each.stack for each in self.volumes]
        return {name for stack in stacks for name in stack}


class Catalogue:
    def __init__(self, cloud: Path) -> None:
        self._folder = cloud / "snapshots"

    def ids(self) -> list[str]:
        return sorted(file.stem for file in self._folder.glob("*.json"))

    def read(self, snapshot: str) -> Manifest | None:
        file = self._file(snapshot)
        try:
            saved = json.loads(file.read_bytes())
            machines = [each | {"record": Record(**each["record"])} for each in saved["machines"]]
            volumes = [SavedVolume(**each) for each in saved["volumes"]]
            return Manifest([SavedMachine(**each) for each in machines], volumes)
        except FileNotFoundError:
            return None
        except (ValueError, TypeError, KeyError) as error:
            cure = "repair that file, or remove its snapshot"
            raise PermanentFailure(f"cannot read {file} ({error})", cure=cure) from None

    def write(self, snapshot: str, manifest: Manifest) -> None:
        write_durably(self._file(snapshot), json.dumps(asdict(manifest)).encode())

    def remove(self, snapshot: str) -> None:
        for suffix in (".json", ".json.new"):
            self._file(snapshot).with_suffix(suffix).unlink(missing_ok=True)

    def layers(self) -> set[str]:
        """It refuses if a snapshot is damaged, as that one may need any."""
        return {name for saved in map(self.read, self.ids()) if saved for name in saved.layers}

    def records(self) -> list[Record]:
        """Of the machines that can be restored."""
        records = []
        for snapshot in self.ids():
            with contextlib.suppress(PermanentFailure):
                if saved := self.read(snapshot):
                    records += [machine.record for machine in saved.machines]
        return records

    def _file(self, snapshot: str) -> Path:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,127}", snapshot):
            raise PermanentFailure(f"{quoted(snapshot)} cannot be a snapshot's id")
        return self._folder / f"{snapshot}.json"
