"""charmcraft's `parts`: which files each contributes, and where they go.

A part that grigri cannot build as charmcraft would is refused by name before any work starts.
"""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from grigri.charms.fields import Fields
from grigri.charms.ignore import matched, source_files
from grigri.charms.layout import clean_path
from grigri.charms.tree import Tree
from grigri.domain.errors import Unsupported, quoted
from grigri.domain.frozen import frozen

# Each plugin, with those of its own keys that grigri follows.
_PLUGINS = {
    "charm": (
        *("charm-entrypoint", "charm-requirements"),
        *("charm-python-packages", "charm-binary-python-packages"),
    ),
    "uv": ("uv-extras", "uv-groups"),
    "poetry": ("poetry-with",),
    "python": ("python-requirements", "python-packages", "python-constraints"),
    "dump": (),
    "nil": (),
}
_DEFAULT = "craftctl default"
_STEPS = ("pull", "build", "stage", "prime")
_COMMON_KEYS = (
    *("plugin", "source", "source-type", "source-subdir", "after", "organize", "stage", "prime"),
)
# Many charms override their build only to ready Rust, as charmcraft compiles what has wheels.
_ONLY_READIES_RUST = re.compile(r"(?:rustup (?:default|set profile) \S+\s+)+craftctl default")
_UNSUPPORTED_KEYS = ("stage-packages", "stage-snaps", "overlay-packages", "overlay-script")
_CHARMCRAFT_CURE = "pack the charm with charmcraft, and deploy the .charm file"


@frozen
class Part:
    name: str
    plugin: str
    folder: Path
    spec: Fields

    @property
    def is_python(self) -> bool:
        return self.plugin not in ("dump", "nil")

    @property
    def has_source(self) -> bool:
        return self.plugin != "nil" or self.spec.has("source")

    @property
    def scripts(self) -> dict[str, str]:
        """By step, the override scripts that grigri has to run."""
        texts = {step: self.spec.text(f"override-{step}", _DEFAULT).strip() for step in _STEPS}
        if self.is_python and _ONLY_READIES_RUST.fullmatch(texts["build"]):
            del texts["build"]
        return {step: text for step, text in texts.items() if text != _DEFAULT}

    @property
    def environment(self) -> list[tuple[str, str]]:
        settings = self.spec.listed_sections("build-environment")
        pairs = [(name, each.prose(name)) for each in settings for name in each.raw]
        for name, _ in pairs:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                problem = f"{quoted(name)} is not a variable's name"
                raise self.spec.invalid(problem, "build-environment")
        return pairs

    @property
    def idle_keys(self) -> list[str]:
        """The keys that the part sets and that change nothing in grigri's build."""
        followed = {*_COMMON_KEYS, *_PLUGINS[self.plugin]}
        followed.update(f"override-{step}" for step in self.scripts)
        if self.scripts:
            followed.add("build-environment")
        given = (key for key, value in self.spec.raw.items() if value)
        return [key for key in given if key not in followed]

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
        return self.selected("prime", self.selected("stage", self.organized(files)))

    def organized(self, files: Tree) -> Tree:
        moves = self.spec.section("organize")
        for pattern in moves.raw:
            destination = moves.required_text(pattern)
            files = {_moved(path, pattern, destination): entry for path, entry in files.items()}
        return files

    def selected(self, step: str, files: Tree) -> Tree:
        """What the `stage` or the `prime` filter lets by."""
        patterns = self.spec.texts(step)
        excluded = [pattern[1:] for pattern in patterns if pattern.startswith("-")]
        included = [pattern for pattern in patterns if not pattern.startswith("-")]
        # For the charm plugin, `prime` has long meant "these too", and it takes everything.
        if included and (step, self.plugin) != ("prime", "charm"):
            files = {path: entry for path, entry in files.items() if _selects(included, path)}
        return {path: entry for path, entry in files.items() if not _selects(excluded, path)}


def parse_parts(charmcraft: Fields, folder: Path) -> list[Part]:
    """The parts, in the order of building. Where none is declared, the charm plugin is one."""
    declared = charmcraft.section("parts")
    if not declared.raw:
        return [Part("charm", "charm", folder, declared)]
    parts = {name: _part(name, spec, folder) for name, spec in declared.sections()}
    return [parts[name] for name in _in_order(declared)]


def _in_order(declared: Fields) -> list[str]:
    earlier = {name: spec.texts("after") for name, spec in declared.sections()}
    for name, others in earlier.items():
        if unknown := [other for other in others if other not in earlier]:
            raise declared.invalid(f"there is no part {quoted(unknown[0])}", name, "after")
    try:
        return list(TopologicalSorter(earlier).static_order())
    except CycleError as error:
        raise declared.invalid(f"{quoted(error.args[1][0])} comes after itself") from None


def _part(name: str, spec: Fields, folder: Path) -> Part:
    if clean_path(name) != name or not name:
        raise spec.invalid("invalid part name")
    plugin = spec.text("plugin", name)
    if plugin not in _PLUGINS:
        raise _unsupported(name, f"the {quoted(plugin)} plugin")
    for key in _UNSUPPORTED_KEYS:
        if spec.raw.get(key):
            raise _unsupported(name, key)
    return Part(name, plugin, _source(name, spec, folder), spec)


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
