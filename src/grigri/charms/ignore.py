"""Which files of a source folder stay out of its archive: clutter, and `.jujuignore` matches."""

import contextlib
import warnings
from collections.abc import Sequence
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.charms.tree import Tree, walk

_NEVER_PACKED = (
    *(".git", ".svn", ".hg", ".bzr", ".jj", ".tox", ".nox", ".venv"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", "/*.charm", "/build/", "/.jujuignore"),
)
_CLUTTER = (*_NEVER_PACKED, "__pycache__", ".hypothesis", ".coverage", ".DS_Store", "*.charm")


def source_files(folder: Path) -> Tree:
    """The folder's files. The last rule that matches decides, so `!` can keep even clutter."""
    return _without(folder, (*_CLUTTER, *_own_lines(folder)))


def pulled_files(folder: Path) -> Tree:
    """What a build script starts from. It may well need the history, or what is to be left out."""
    return _without(folder, (*_CLUTTER, "!.git", "!/.jujuignore", "/.git/*.ipc"))


def ignored_files(folder: Path) -> Tree:
    """Those that a build script is given, and that `.jujuignore` keeps out of the archive."""
    kept = source_files(folder)
    return {path: entry for path, entry in pulled_files(folder).items() if path not in kept}


def built_files(folder: Path) -> Tree:
    """The files of an unpacked archive. Its venv stays whole, even if it is a real virtualenv."""
    return _without(folder, (*_NEVER_PACKED, "!/venv/", *_own_lines(folder)))


def _own_lines(folder: Path) -> list[str]:
    file = folder / ".jujuignore"
    return [line.strip() for line in read_text(file).split("\n")] if file.is_file() else []


def _without(folder: Path, lines: Sequence[str]) -> Tree:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # An archive needs none.

    rules = []
    for line in reversed(lines):
        # As in git, an invalid pattern matches nothing. `re` would warn of a valid `[[]`.
        with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
            rules.append((GitIgnoreSpecPattern(line.rstrip("/")), line.endswith("/")))

    def skip(path: str, is_folder: bool) -> bool:
        for pattern, folders_only in rules:
            found = (is_folder or not folders_only) and pattern.match_file(path)
            # A group marks a match of a folder above. By those, `!src` would keep src/.git too.
            if found and not found.match.lastgroup:
                return bool(pattern.include)
        return is_folder and (folder / path / "pyvenv.cfg").exists()

    return walk(folder, skip)
