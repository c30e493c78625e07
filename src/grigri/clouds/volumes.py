"""What a cloud that has volumes adds to `Cloud`.

A volume is known by its name, which is stored before any call and never given twice. Every call
is safe to repeat, fails as `Cloud`'s do, and leaves alone what is not this controller's.
"""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class VolumeSpec:
    name: str
    size_mib: int
    path: str  # where to mount it, for a cloud that mounts its volumes itself
    attributes: dict[str, str] = field(default_factory=dict)  # its pool's


class Volumes(Protocol):
    def attach(self, spec: VolumeSpec, instance_id: str) -> str:
        """Make it beside the instance if it is new. Returns its device, or "" if it is mounted."""

    def names(self) -> list[str]:
        """Of all this controller's."""

    def detach(self, name: str, instance_id: str) -> None:
        """Either may be gone."""

    def destroy(self, name: str) -> None:
        """It may be gone, or never have been made."""

    def disown(self, name: str) -> None:
        """Leave it in the cloud, where not even `Cloud.clear` will touch it."""


@runtime_checkable
class HasVolumes(Protocol):
    def volumes(self) -> Volumes: ...
