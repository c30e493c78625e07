"""charmcraft's `parts`: which files each contributes, and where they go.

A part that grigri cannot build as charmcraft would is refused by name before any work starts.
"""

from dataclasses import dataclass
from pathlib import Path

from grigri.charms.fields import Fields
from grigri.charms.ignore import matched, source_files
from grigri.charms.layout import clean_path
from grigri.charms.tree import Tree
from grigri.domain.errors import Unsupported, quoted

_PYTHON_PLUGINS = ("charm", "uv", "poetry", "python")
_PLUGINS = (*_PYTHON_PLUGINS, "dump", "nil")
_SCRIPTS = ("override-pull", "override-build", "override-stage", "override-prime")
_UNSUPPORTED_KEYS = ("stage-packages", "stage-snaps", "overlay-packages", "overlay-script")
_CHARMCRAFT_CURE = "pack the charm with charmcraft, and deploy the .charm file"


@dataclass(frozen=True)
class Part:
    plugin: str
    folder: Path
    spec: Fields

    @property
    def is_python(self) -> bool:
        return self.plugin in _PYTHON_PLUGINS

    @property
    def entrypoint(self) -> str:
        return clean_path(self.spec.text("charm-entrypoint", "src/charm.py"))

    def files(self) -> Tree:
        """What the plugin takes from the part's source."""
        if self.plugin == "nil":
            return {}
        files = source_files(self.folder)
        if self.plugin in ("charm", "dump"):
            return files
        return {path: entry for path, entry in files.items() if _selects(["src", "lib"], path)}

    def arrange(self, files: Tree) -> Tree:
        """Apply `organize`, then the `stage` and `prime` filters."""
        moves = self.spec.section("organize")
        for pattern in moves.raw:
            destination = moves.required_text(pattern)
            files = {_moved(path, pattern, destination): entry for path, entry in files.items()}
        for step in ("stage", "prime"):
            patterns = self.spec.texts(step)
            excluded = [pattern[1:] for pattern in patterns if pattern.startswith("-")]
            included = [pattern for pattern in patterns if not pattern.startswith("-")]
            # For the charm plugin, `prime` has long meant "these too", and it takes everything.
            if included and (step, self.plugin) != ("prime", "charm"):
                files = {path: entry for path, entry in files.items() if _selects(included, path)}
            files = {path: entry for path, entry in files.items() if not _selects(excluded, path)}
        return files


def parse_parts(charmcraft: Fields, folder: Path) -> list[Part]:
    """The declared parts. A charm that declares none has one, with the charm plugin."""
    declared = charmcraft.section("parts")
    if not declared.raw:
        return [Part("charm", folder, declared)]
    return [_part(name, spec, folder) for name, spec in declared.sections()]


def _part(name: str, spec: Fields, folder: Path) -> Part:
    plugin = spec.text("plugin", name)
    if plugin not in _PLUGINS:
        raise _unsupported(name, f"the {quoted(plugin)} plugin")
    for key in _UNSUPPORTED_KEYS:
        if spec.raw.get(key):
            raise _unsupported(name, key)
    _refuse_scripts(name, spec)
    return Part(plugin, folder if plugin == "nil" else _source(name, spec, folder), spec)


def _refuse_scripts(name: str, spec: Fields) -> None:
    """The one place that knows of override scripts. A runner for them would replace it."""
    for key in _SCRIPTS:
        if spec.has(key) and spec.text(key).strip() != "craftctl default":
            raise _unsupported(name, f"an {key} script")


def _source(name: str, spec: Fields, folder: Path) -> Path:
    source = spec.text("source", ".")
    if ":" in source or spec.text("source-type", "local") != "local":
        raise _unsupported(name, "a source that is not a local folder")
    path = (folder / source / spec.text("source-subdir")).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise spec.invalid(f"{quoted(source)} is outside the charm's folder", "source")
    if not path.is_dir():
        raise spec.invalid(f"{quoted(source)} is not a folder", "source")
    return path


def _unsupported(part: str, what: str) -> Unsupported:
    return Unsupported(
        f"part {quoted(part)} uses {what}, which grigri cannot build", cure=_CHARMCRAFT_CURE
    )


def _steps(pattern: str) -> list[str]:
    return [step for step in pattern.split("/") if step not in ("", ".")]


def _selects(patterns: list[str], path: str) -> bool:
    """Whether a pattern matches the path or a folder above it."""
    return any(matched(_steps(pattern), path.split("/")) for pattern in patterns)


def _moved(path: str, pattern: str, destination: str) -> str:
    """A glob's matches, or a file sent to `folder/`, go into the destination; others become it."""
    steps = path.split("/")
    lengths = matched(_steps(pattern), steps)
    if not lengths:
        return path
    length = min(lengths)
    into = "*" in pattern or (length == len(steps) and destination.endswith(("/", ".")))
    kept = steps[max(length - 1, 0) :] if into else steps[length:]
    return clean_path("/".join((*_steps(destination), *kept)))
