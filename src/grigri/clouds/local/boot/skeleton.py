"""A layer that lets an ordinary user's machines write where only the host's root may.

In a user namespace the host's files belong to nobody, and cannot be changed even in an overlay.
The skeleton repeats the host's folders, and the files that are changed in place, as the user's
own. It is made once, and all of a controller's machines share it.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from grigri.clouds.local.layers import Layer

_COPIED = (
    "etc",
    "var/cache/debconf",
    "var/lib/dpkg",
    "var/lib/pam",
    "var/lib/systemd/deb-systemd-helper-enabled",
    "var/lib/ucf",
)
_USERS_OWN = ("opt/", "srv/", "usr/local/")  # where the user may have private files


def fill_skeleton(layer: Layer, private: Sequence[Path]) -> None:
    skipped = {layer.lower.root / folder.relative_to("/") for folder in private}
    for name in layer.lower.system_folders:
        _repeat(layer, name, skipped, with_files=False)
    # The real ones are unreadable, and useradd needs them.
    for secret, public, rest in (("shadow", "passwd", ":*:::::::"), ("gshadow", "group", ":*::")):
        lines = (layer.lower.root / "etc" / public).read_text().splitlines()
        entries = (f"{line.partition(':')[0]}{rest}\n" for line in lines if ":" in line)
        layer.write(f"etc/{secret}", "".join(entries), 0o600)


def _repeat(layer: Layer, path: str, skipped: set[Path], *, with_files: bool) -> None:
    source, made = layer.lower.root / path, layer.folder(path)
    if source in skipped or not (os.access(source, os.R_OK | os.X_OK) and _is_public(source)):
        layer.empty(path, made.stat().st_mode)
        return
    with_files = with_files or path in _COPIED
    with_links = path.partition("/")[0] in layer.lower.replaced_folders
    device = source.stat().st_dev
    for entry in list(os.scandir(source)):
        with contextlib.suppress(FileNotFoundError, PermissionError):
            if entry.is_dir(follow_symlinks=False):
                if entry.stat().st_dev == device:
                    _repeat(layer, f"{path}/{entry.name}", skipped, with_files=with_files)
            elif (with_files or f"{path}/".startswith(_USERS_OWN)) and not _is_public(entry):
                if not with_links:  # and so the host's folder lies below
                    layer.remove(f"{path}/{entry.name}")
            elif with_links if entry.is_symlink() else with_files and entry.is_file():
                shutil.copy2(entry, made / entry.name, follow_symlinks=False)


def _is_public(path: Path | os.DirEntry[str]) -> bool:
    return bool(path.stat(follow_symlinks=False).st_mode & stat.S_IROTH)
