"""What a cloud offers for snapshots of a model. It is not public yet: only the local cloud has it.

A snapshot is known by an id of letters, digits and dashes, which is stored before any call and
never given twice. Every call blocks, is safe to repeat, and may be killed at any step.

`save` and `restore` leave instances halted, so that the store can be read or switched while no
agent runs. A halted instance is listed as stopped, and nothing but `resume` boots it, not even a
restart of the host. The caller lets nothing launch, release, start or stop these instances, or
change these volumes, until it has resumed them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from grigri.clouds.protocol import Instance
from grigri.domain.errors import Conflict, Unsupported, quoted


@dataclass(frozen=True)
class Drift:
    """A change to what lies under a snapshot's disks, such as the host's packages."""

    cause: str
    cure: str = ""
    is_fatal: bool = False  # whether `restore` refuses; if not, it is worth a warning


class Snapshots(Protocol):
    def check(self, tokens: Collection[str], volumes: Collection[str]) -> None:
        """Refuse at once, with nothing changed, what `save` would refuse."""

    def save(self, snapshot: str, tokens: Collection[str], volumes: Collection[str]) -> None:
        """Shut these launches' instances down cleanly, and keep their disks and these volumes.

        Containers count as instances. The snapshot appears whole, at the end, and its addresses
        stay reserved for as long as it exists. To give up, `delete` it and `resume`.
        """

    def restore(
        self, snapshot: str, tokens: Collection[str] = (), volumes: Collection[str] = ()
    ) -> list[Instance]:
        """Bring back all that was saved, under the same tokens, ids, names and addresses.

        What was released or destroyed since is made again. `tokens` and `volumes` are what the
        model has now: those that the snapshot lacks are released and destroyed. It refuses before
        it changes anything, and once it has begun it must be repeated until it returns.
        """

    def resume(self, tokens: Collection[str]) -> None:
        """Boot those that are halted, unless a user had stopped them. Others are left alone.

        One that fails to boot is halted no longer, so the next call passes over it.
        """

    def delete(self, snapshot: str) -> None:
        """It may be gone, half made, or never have been begun."""

    def ids(self) -> list[str]:
        """Of all this controller's whole snapshots."""

    def size(self, snapshot: str) -> int:
        """The bytes of disk that it holds, some of which it may share. It may take seconds."""

    def drift(self, snapshot: str) -> list[Drift]:
        """What has changed underneath since it was saved. One that is missing has fatal drift."""

    def collect(self) -> None:
        """Free the space of what was discarded or deleted. It may take long, and overlap any call.

        No other call waits for files to be removed, so a background job calls this.
        """


@runtime_checkable
class HasSnapshots(Protocol):
    """A cloud that can save instances and volumes, and bring them back."""

    def snapshots(self) -> Snapshots: ...


def snapshots_of(cloud: object, name: str) -> Snapshots:
    if not isinstance(cloud, HasSnapshots):
        raise Unsupported(
            f"the cloud {quoted(name)} cannot save its machines' disks",
            cure="use a model on the local cloud",
        )
    return cloud.snapshots()


def check_drift(found: Sequence[Drift]) -> list[str]:
    """Refuse what is fatal, and return the rest as warnings."""
    for each in found:
        if each.is_fatal:
            raise Conflict(each.cause, cure=each.cure)
    return ["; ".join(filter(None, [each.cause, each.cure])) for each in found]
