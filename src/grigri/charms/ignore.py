"""Which files of a source folder stay out of its archive: clutter, and `.jujuignore` matches."""

import contextlib
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.charms.tree import Tree, walk

_NEVER_PACKED = (
    *(".git", ".svn", ".hg", ".bzr", ".jj", ".tox", ".nox", ".venv"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", "/*.charm", "/build/", "/.jujuignore"),
)
_CLUTTER = (*_NEVER_PACKED, "__pycache__", ".hypothesis", ".coverage", ".DS_Store", "*.charm")

# Whether a path is left out, or None if the rule does not speak of it.
_Rule = Callable[[str], bool | None]


def source_files(folder: Path) -> Tree:
    """The folder's files. The last rule that matches decides, so `!` can keep even clutter."""
    return _without(folder, _CLUTTER, _own_lines(folder))


def pulled_files(folder: Path) -> Tree:
    """What a build script starts from. It may well need the history, or what is to be left out."""
    return _without(folder, (*_CLUTTER, "!.git", "!/.jujuignore", "/.git/*.ipc"))


def ignored_files(folder: Path) -> Tree:
    """Those that a build script is given, and that `.jujuignore` keeps out of the archive."""
    kept = source_files(folder)
    return {path: entry for path, entry in pulled_files(folder).items() if path not in kept}


def built_files(folder: Path) -> Tree:
    """The files of an unpacked archive. Its venv stays whole, even if it is a real virtualenv."""
    return _without(folder, (*_NEVER_PACKED, "!/venv/"), _own_lines(folder))


def _own_lines(folder: Path) -> list[str]:
    file = folder / ".jujuignore"
    return [line.strip() for line in read_text(file).split("\n")] if file.is_file() else []


def _without(folder: Path, built_in: Sequence[str], own: Sequence[str] = ()) -> Tree:
    rules = [(_simple_rule(line.rstrip("/")), line.endswith("/")) for line in built_in]
    for line in filter(None, own):
        with contextlib.suppress(ValueError):  # As in git, an invalid pattern matches nothing.
            rules.append((_git_rule(line.rstrip("/")), line.endswith("/")))

    def skip(path: str, is_folder: bool) -> bool:
        for rule, folders_only in reversed(rules):
            if (is_folder or not folders_only) and (left_out := rule(path)) is not None:
                return left_out
        return is_folder and (folder / path / "pyvenv.cfg").exists()

    return walk(folder, skip)


def _simple_rule(line: str) -> _Rule:
    """A name, or * and an ending, after an optional folder. Importing pathspec takes longer than
    to pack a small charm, and the built-in rules need no more than this.
    """
    folder, slash, name = line.removeprefix("!").rpartition("/")

    def rule(path: str) -> bool | None:
        parent, _, last = f"/{path}".rpartition("/")
        is_named = last.endswith(name[1:]) if name.startswith("*") else last == name
        return not line.startswith("!") if is_named and (not slash or parent == folder) else None

    return rule


def _git_rule(line: str) -> _Rule:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    with warnings.catch_warnings(action="ignore"):  # `re` would warn of a valid `[[]`.
        pattern = GitIgnoreSpecPattern(line)

    def rule(path: str) -> bool | None:
        found = pattern.match_file(path)
        # A group marks a match of a folder above. By those, `!src` would keep src/.git too.
        return pattern.include if found and not found.match.lastgroup else None

    return rule
