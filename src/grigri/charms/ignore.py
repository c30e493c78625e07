"""Which files of a source folder stay out of its archive: clutter, and `.jujuignore` matches."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from grigri.charms.documents import read_text
from grigri.charms.tree import Tree, walk
from grigri.domain.frozen import frozen

_NEVER_PACKED = (
    *(".git", ".svn", ".hg", ".bzr", ".jj", ".tox", ".nox", ".venv"),
    *(".mypy_cache", ".pytest_cache", ".ruff_cache", "/*.charm", "/build/", "/.jujuignore"),
)
_CLUTTER = (*_NEVER_PACKED, "__pycache__", ".hypothesis", ".coverage", ".DS_Store", "*.charm")


@frozen
class _Rule:
    """One line in the syntax of .gitignore."""

    steps: tuple[str, ...]
    folders_only: bool
    keeps: bool

    @classmethod
    def parse(cls, line: str) -> "_Rule":
        pattern = line.removeprefix("!").removeprefix("\\").replace("\\ ", " ")
        steps = tuple(step for step in pattern.split("/") if step)
        if steps[-1:] == ("**",):
            steps = (*steps, "*")  # what is in the folder, not the folder itself
        anchored = "/" in pattern.rstrip("/")
        return cls(steps if anchored else ("**", *steps), line.endswith("/"), line.startswith("!"))

    def matches(self, steps: Sequence[str], is_folder: bool) -> bool:
        if (self.folders_only and not is_folder) or not self.steps:
            return False
        return fnmatchcase(steps[-1], self.steps[-1]) and len(steps) in matched(self.steps, steps)


def matched(pattern: Sequence[str], steps: Sequence[str]) -> set[int]:
    """The lengths of the leading parts of a path that a glob matches. `**` spans folders."""
    lengths = {0}
    for wanted in pattern:
        if wanted == "**" and lengths:
            lengths = set(range(min(lengths), len(steps) + 1))
        else:
            lengths = {n + 1 for n in lengths if n < len(steps) and fnmatchcase(steps[n], wanted)}
    return lengths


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


def _without(folder: Path, lines: Sequence[str]) -> Tree:
    rules = [_Rule.parse(line) for line in lines][::-1]

    def skip(path: str, is_folder: bool) -> bool:
        steps = path.split("/")
        if rule := next((each for each in rules if each.matches(steps, is_folder)), None):
            return not rule.keeps
        return (folder / path / "pyvenv.cfg").exists() if is_folder else False

    return walk(folder, skip)


def built_files(folder: Path) -> Tree:
    """The files of an unpacked archive. Its venv stays whole, even if it is a real virtualenv."""
    return _without(folder, (*_NEVER_PACKED, "!/venv/", *_own_lines(folder)))


def _own_lines(folder: Path) -> list[str]:
    file = folder / ".jujuignore"
    lines = (line.strip() for line in read_text(file).split("\n")) if file.is_file() else ()
    return [line for line in lines if line and not line.startswith("#")]
