"""The files of a charm on their way into an archive.

An archive depends only on paths, modes and contents: never on times, owners or listing order.
"""

import hashlib
import io
import os
import shutil
import stat
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from grigri.charms import layout
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen


@frozen
class Entry:
    mode: int  # with the kind of file, as in st_mode
    content: Path | bytes = b""  # for a link, its target
    size: int = 0

    @classmethod
    def of_text(cls, text: str, permissions: int = 0o644) -> "Entry":
        return cls.of_bytes(text.encode(), permissions)

    @classmethod
    def of_bytes(cls, data: bytes, permissions: int = 0o644) -> "Entry":
        return cls(stat.S_IFREG | permissions, data, len(data))

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    def open(self) -> BinaryIO:
        return (
            self.content.open("rb") if isinstance(self.content, Path) else io.BytesIO(self.content)
        )

    def executable(self) -> "Entry":
        return replace(self, mode=self.mode | 0o111)


# By path. A folder has an entry only when it is empty.
Tree = dict[str, Entry]


def walk(root: Path, skip: Callable[[str, bool], bool] = lambda _path, _is_folder: False) -> Tree:
    """Everything under `root` that `skip(path, is_folder)` lets by. Links are not followed."""
    tree: Tree = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as listing:
            children = list(listing)
        if folder and not children:
            tree[folder] = Entry(stat.S_IFDIR | 0o755)
        for child in children:
            path = f"{folder}/{child.name}" if folder else child.name
            is_folder = child.is_dir(follow_symlinks=False)
            if skip(path, is_folder):
                continue
            if is_folder:
                folders.append(layout.clean_path(path))
            else:
                tree[layout.clean_path(path)] = _entry(child, path)
        layout.check_totals(len(tree), 0)
    return tree


def _entry(child: os.DirEntry[str], path: str) -> Entry:
    status = child.stat(follow_symlinks=False)
    if stat.S_ISLNK(status.st_mode):
        return Entry(stat.S_IFLNK | 0o777, os.fsencode(Path(child.path).readlink()))
    if not stat.S_ISREG(status.st_mode):
        raise Invalid(
            f"{quoted(path)} is not a file, a folder or a link",
            cure="remove it, or list it in .jujuignore",
        )
    # Leaving out write access for others makes the usual umasks give the same archive.
    return Entry(stat.S_IFREG | status.st_mode & 0o755, Path(child.path), status.st_size)


def links_of(tree: Tree) -> dict[str, str]:
    return {
        path: os.fsdecode(entry.content) for path, entry in tree.items() if stat.S_ISLNK(entry.mode)
    }


def check(tree: Tree) -> None:
    layout.check_totals(len(tree), sum(entry.size for entry in tree.values()))
    leaves = {path for path, entry in tree.items() if not entry.is_folder}
    layout.check_layout(tree, leaves, links_of(tree))


def dangling_links(tree: Tree) -> dict[str, str]:
    """The links that lead to nothing in a checked tree, with where each leads."""
    links = links_of(tree)
    targets = {link: layout.resolve(link, links) for link in links}
    absent = {link: target for link, target in targets.items() if target and target not in tree}
    if not absent:
        return {}
    folders = {path[:end] for path in tree for end, letter in enumerate(path) if letter == "/"}
    return {link: target for link, target in absent.items() if target not in folders}


def digest(tree: Tree) -> str:
    whole = hashlib.sha256()
    for path, entry in sorted(tree.items()):
        whole.update(f"{path}\0{entry.mode}\0".encode())
        content = hashlib.sha256()
        with entry.open() as file:
            while chunk := file.read(2**18):
                content.update(chunk)
        whole.update(content.digest())
    return whole.hexdigest()


def within(path: Path, top: Path) -> Path:
    """Where a path really leads, which must be under `top`."""
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(top):
        raise Invalid(f"{quoted(path.relative_to(top))} is a link that leads outside the build")
    return real


def write_folder(tree: Tree, folder: Path, *, top: Path) -> None:
    """Add the files to a folder, following no link there that leads out of `top`."""
    folder.mkdir(parents=True, exist_ok=True)
    parents: dict[str, Path] = {}
    for path, entry in tree.items():
        parent, _, name = path.rpartition("/")
        if parent not in parents:
            parents[parent] = within(folder / parent, top)
            parents[parent].mkdir(parents=True, exist_ok=True)
        _write(entry, parents[parent] / name)
        if not entry.is_file:
            parents.clear()  # a new link may change where they lead


def _write(entry: Entry, path: Path) -> None:
    if entry.is_folder:
        path.mkdir(exist_ok=True)
        return
    path.unlink(missing_ok=True)
    if isinstance(entry.content, bytes) and not entry.is_file:
        path.symlink_to(os.fsdecode(entry.content))
        return
    with entry.open() as content, path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(stat.S_IMODE(entry.mode))


def write_archive(tree: Tree, destination: Path) -> None:
    with zipfile.ZipFile(destination, "w") as archive:
        for path, entry in sorted(tree.items()):
            info = zipfile.ZipInfo(f"{path}/" if entry.is_folder else path)
            info.external_attr = entry.mode << 16
            info.compress_type = zipfile.ZIP_DEFLATED if entry.is_file else zipfile.ZIP_STORED
            with entry.open() as content, archive.open(info, "w") as member:
                shutil.copyfileobj(content, member)
    if destination.stat().st_size > layout.MAX_ARCHIVE_BYTES:
        raise Invalid(
            f"the charm is larger than the limit of {layout.MAX_ARCHIVE_BYTES >> 20} MiB",
            cure="list what it does not need in .jujuignore",
        )
