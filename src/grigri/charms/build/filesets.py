"""A part's `organize`, `stage`, `prime` and `permissions`, applied to a tree of files."""

import contextlib
import glob
import stat
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from grigri.charms import layout
from grigri.charms.fields import Fields
from grigri.charms.tree import Tree, links_of
from grigri.domain.errors import Invalid, quoted

_MOST_LINKS = 8  # that one pattern leads through


def organized(files: Tree, moves: Fields) -> Tree:
    for pattern in sorted(moves.raw, key=lambda each: "*" in each):  # names go before globs
        destination = moves.required_text(pattern)
        files = {_moved(path, pattern, destination): entry for path, entry in files.items()}
    return files


def included(files: Tree, patterns: list[str]) -> Tree:
    """A pattern that goes through a link takes the files where they really are."""
    wanted = [steps_of(pattern) for pattern in patterns]
    links, through = links_of(files), wanted
    for _ in range(_MOST_LINKS):
        through = [steps for pattern in through for steps in _through_links(pattern, links)]
        wanted = [*wanted, *through]
    return {path: entry for path, entry in files.items() if _selects(wanted, path)}


def excluded(files: Tree, patterns: list[str]) -> Tree:
    unwanted = [steps_of(pattern) for pattern in patterns]
    return {path: entry for path, entry in files.items() if not _selects(unwanted, path)}


def with_permissions(files: Tree, permissions: list[Fields]) -> Tree:
    """An archive has no owners, so only `mode` counts."""
    for spec in permissions:
        if not (text := spec.prose("mode")):
            continue
        if isinstance(number := spec.raw["mode"], int) and number <= 0o777:
            # Unquoted, 0644 reaches here as 420.
            raise spec.invalid("it is ambiguous", "mode", cure='quote it, like "644"')
        try:
            mode = stat.S_IFREG | int(text, 8) & 0o755
        except ValueError:
            raise spec.invalid(f"invalid mode {quoted(text)}", cure='write it like "755"') from None
        files = files | {
            path: replace(entry, mode=mode)
            for path, entry in files.items()
            if entry.is_file and fnmatchcase(path, spec.text("path", "*"))
        }
    return files


def steps_of(pattern: str) -> list[str]:
    return [step for step in pattern.split("/") if step not in ("", ".")]


def _matched(pattern: Sequence[str], steps: Sequence[str]) -> set[int]:
    """The lengths of the leading parts of a path that a glob matches. `**` spans folders."""
    lengths = {0}
    for wanted in pattern:
        if wanted == "**" and lengths:
            lengths = set(range(min(lengths), len(steps) + 1))
        else:
            lengths = {n + 1 for n in lengths if n < len(steps) and fnmatchcase(steps[n], wanted)}
    return lengths


def _through_links(pattern: list[str], links: dict[str, str]) -> list[list[str]]:
    patterns = []
    for link in links:
        steps = link.split("/")
        head, rest = pattern[: len(steps)], pattern[len(steps) :]
        if rest and "**" not in head and len(steps) in _matched(head, steps):
            # The archive's check reports a link that leads outside.
            with contextlib.suppress(Invalid):
                patterns.append([*steps_of(glob.escape(layout.resolve(link, links))), *rest])
    return patterns


def _selects(patterns: list[list[str]], path: str) -> bool:
    """Whether a pattern matches the path or a folder above it."""
    steps = path.split("/")
    return any(_matched(pattern, steps) for pattern in patterns)


def _moved(path: str, pattern: str, destination: str) -> str:
    """A glob's matches, or a file sent to `folder/`, go into the destination; others become it."""
    steps = path.split("/")
    lengths = _matched(steps_of(pattern), steps)
    if not lengths:
        return path
    length = min(lengths)
    into = "*" in pattern or (length == len(steps) and destination.endswith(("/", ".")))
    kept = steps[max(length - 1, 0) :] if into else steps[length:]
    return layout.clean_path("/".join((*steps_of(destination), *kept)))
