"""Makes one layer that means what several do: `merging.py SCOPE TARGET ROOTS LAYER...`.

Files are linked, not copied, and the layers stay as they are. SCOPE is that of the overlay's
attributes, "trusted" or "user". ROOTS names the top folders that have an overlay each, with commas.
It runs as a script, as the machines' root, on the standard library alone.
"""

import os
import stat
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

Place = tuple[str, ...]  # a folder's path in a layer


class Merger:
    def __init__(self, scope: str, layers: Sequence[Path]) -> None:
        self._scope, self._layers = scope, layers

    def merge(self, target: Path, roots: Collection[str] = ()) -> None:
        ahead: list[tuple[Place, Place | None]] = [((), ())]
        made = []
        while ahead:
            place, expected = ahead.pop()
            sources, below = self._look_up(place)
            (folder := target.joinpath(*place)).mkdir()
            for name, entry in _topmost(sources).items():
                if not entry.is_dir(follow_symlinks=False):
                    self._link(entry.path, folder / name)
                elif not place and name in roots:
                    layers = [each / name for each in sources if (each / name).is_dir()]
                    Merger(self._scope, layers).merge(folder / name)
                else:
                    ahead.append(((*place, name), None if below is None else (*below, name)))
            self._copy_attributes(sources[0], folder)
            if below is None:
                os.setxattr(folder, self._named("opaque"), b"y")
            elif below != expected:
                os.setxattr(folder, self._named("redirect"), os.fsencode("/" + "/".join(below)))
            made.append((folder, sources[0].stat()))
        for folder, found in made:  # last, as each new entry changes its folder's time
            os.chown(folder, found.st_uid, found.st_gid)
            folder.chmod(stat.S_IMODE(found.st_mode))
            os.utime(folder, ns=(found.st_atime_ns, found.st_mtime_ns))

    def _look_up(self, start: Place) -> tuple[list[Path], Place | None]:
        """The folders that show at a place, and where the lookup goes on beneath all the layers."""
        sources: list[Path] = []
        place: Place | None = start
        for layer in self._layers:
            if place is not None:
                folder, place = self._follow(layer, place)
                sources += [folder] if folder else []
        return sources, place

    def _follow(self, folder: Path, place: Place) -> tuple[Path | None, Place | None]:
        """One layer's folder, and its place in the next layer unless it hides that."""
        below: Place | None = ()
        for depth, name in enumerate(place):
            folder /= name
            if not os.path.lexists(folder):
                return None, None if below is None else below + place[depth:]
            if not stat.S_ISDIR(folder.lstat().st_mode):
                return None, None
            redirect = self._attribute(folder, "redirect")
            if self._attribute(folder, "opaque") == "y":
                below = None
            elif redirect.startswith("/"):
                below = tuple(redirect[1:].split("/"))
            elif below is not None:
                below += (redirect or name,)
        return folder, below

    def _link(self, file: str, target: Path) -> None:
        if self._named("metacopy") in os.listxattr(file, follow_symlinks=False):
            raise OSError("this kernel keeps a file's data and its metadata in different layers")
        os.link(file, target, follow_symlinks=False)

    def _copy_attributes(self, source: Path, folder: Path) -> None:
        for name in os.listxattr(source):
            if name not in (self._named("opaque"), self._named("redirect")):
                os.setxattr(folder, name, os.getxattr(source, name))

    def _attribute(self, folder: Path, name: str) -> str:
        if self._named(name) not in os.listxattr(folder):
            return ""
        return os.fsdecode(os.getxattr(folder, self._named(name)))

    def _named(self, attribute: str) -> str:
        return f"{self._scope}.overlay.{attribute}"


def _topmost(folders: Sequence[Path]) -> dict[str, os.DirEntry[str]]:
    return {entry.name: entry for folder in reversed(folders) for entry in os.scandir(folder)}


if __name__ == "__main__":
    try:
        scope, target, roots, *layers = sys.argv[1:]
        Merger(scope, list(map(Path, layers))).merge(Path(target), roots.split(","))
    except OSError as error:
        sys.exit(str(error))
