"""The frozen layers that machines, volumes and snapshots share, and the trash.

A machine or a volume writes to its upper folder, over its stack of layers. A layer never changes,
and is kept for as long as a stack or a snapshot names it. Those change under one lock, which is
taken after any other. Nothing here may be done to a disk that is mounted.
"""

import contextlib
import logging
import secrets
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.overlays import LAYERS, STACK, WORK, read_stack
from grigri.clouds.local.programs import flush_filesystem, script_command
from grigri.clouds.local.snapshots.catalogue import Catalogue
from grigri.clouds.local.volumes.hotplug import parse_mounts
from grigri.clouds.protocol import PermanentFailure
from grigri.domain.errors import GrigriError
from grigri.durable import write_durably
from grigri.file_locks import locked

MOST_LAYERS = 100  # The options of one mount must fit in 4 KiB.
_MERGED_ABOVE = 32
_UNSHARED_MERGED_ABOVE = 4  # Those of removed snapshots hold files that nothing can reach.
_HOLDERS = ("machines", "volumes")  # the cloud's folders whose folders have stacks

_log = logging.getLogger(__name__)


class Stacks:
    """Each method is given an upper folder, which lies beside its stack and may be missing."""

    def __init__(self, cloud: Path) -> None:
        self._cloud = cloud
        self._layers = cloud / LAYERS
        self._trash = cloud / "trash"
        self._catalogue = Catalogue(cloud)

    @contextlib.contextmanager
    def unchanging(self) -> Iterator[None]:
        self._layers.mkdir(0o700, exist_ok=True)
        with locked(self._layers):
            yield

    def freeze(self, upper: Path, roots: Collection[str] = ()) -> list[str]:
        """Make it the top layer, and return the stack. `roots` are its folders that are overlaid.

        The stack first gains an empty layer, whose place the folder then takes, so the disk holds
        the same at every step.
        """
        with self.unchanging():
            if upper.exists():
                (layer := self._new_layer()).mkdir()
                _write_stack(upper, [layer.name, *_stack_of(upper)])
                current_identity().rename(upper, layer)
        self.discard(upper.with_name(WORK))
        try:
            self._shorten(upper, roots)
        except GrigriError as error:  # The longer stack serves as well.
            _log.warning("cannot merge the layers of %s: %s", upper.parent, error)
        return _stack_of(upper)

    def rewind(self, upper: Path, stack: Sequence[str]) -> None:
        self.discard(upper)
        self.discard(upper.with_name(WORK))
        with self.unchanging():
            if _stack_of(upper) != stack:
                _write_stack(upper, stack)

    def discard(self, folder: Path) -> None:
        """Move it out of the way, for `collect` to remove."""
        if folder.exists():
            self._trash.mkdir(0o700, exist_ok=True)
            current_identity().rename(folder, self._trash / secrets.token_hex(8))

    def collect(self) -> None:
        """Remove the trash, and the layers that nothing names."""
        self._discard_unused()
        self._empty_trash()

    def try_collecting(self) -> None:
        """For a removal, which may have left layers unused, and has succeeded in any case."""
        try:
            if self._discard_unused():
                self._empty_trash()
        except (GrigriError, OSError) as error:
            _log.warning("cannot remove unused layers: %s", error)

    def missing(self, layers: Collection[str]) -> list[Path]:
        return [path for path in self._paths(sorted(layers)) if not path.is_dir()]

    def size(self, layers: Collection[str]) -> int:
        if not layers:
            return 0
        usage = current_identity().run_as_root("du", "-sxcB1", "--", *map(str, self._paths(layers)))
        return int(usage.split()[-2])

    def _discard_unused(self) -> list[Path]:
        if not self._layers.exists():
            return []
        with self.unchanging():
            files = (file for kind in _HOLDERS for file in self._cloud.glob(f"{kind}/*/{STACK}"))
            needed = self._catalogue.layers().union(*map(_stack_of, files))
            unused = [layer for layer in self._layers.iterdir() if layer.name not in needed]
            for layer in unused:
                self.discard(layer)
        return unused

    def _empty_trash(self) -> None:
        with locked(self._trash):
            for folder in list(self._trash.glob("*")):
                check_holds_no_mount(folder)
                current_identity().remove_tree(folder)

    def _shorten(self, upper: Path, roots: Collection[str]) -> None:
        stack, shared = _stack_of(upper), self._catalogue.layers()
        own = [name for name in stack if name not in shared]  # always those at the top
        if len(stack) > _MERGED_ABOVE:
            self._merge(upper, stack, roots)
        elif len(own) > _UNSHARED_MERGED_ABOVE:
            self._merge(upper, own, roots)

    def _merge(self, upper: Path, top: list[str], roots: Collection[str]) -> None:
        identity, draft = current_identity(), upper.with_name(f"merging-{secrets.token_hex(4)}")
        for unfinished in list(upper.parent.glob("merging-*")):
            self.discard(unfinished)
        scope = "trusted" if identity.privileged else "user"
        arguments = (scope, draft, ",".join(roots), *self._paths(top))
        identity.run_as_root(*script_command("snapshots/merging.py"), *map(str, arguments))
        flush_filesystem(self._cloud)
        with self.unchanging():
            identity.rename(draft, layer := self._new_layer())
            _write_stack(upper, [layer.name, *_stack_of(upper)[len(top) :]])

    def _new_layer(self) -> Path:
        return self._layers / secrets.token_hex(6)

    def _paths(self, layers: Collection[str]) -> list[Path]:
        return [self._layers / name for name in layers]


def check_holds_no_mount(folder: Path) -> None:
    """`rm` would stop at another filesystem, but not at a bind mount of the same one."""
    for mount in parse_mounts(Path("/proc/self/mountinfo").read_bytes()):
        if mount.point.is_relative_to(folder):
            raise PermanentFailure(f"the host has a mount at {mount.point}", cure="unmount it")


def _stack_of(upper: Path) -> list[str]:
    return read_stack(str(upper.parent))


def _write_stack(upper: Path, stack: Sequence[str]) -> None:
    write_durably(upper.with_name(STACK), "".join(f"{name}\n" for name in stack).encode())
