"""charmcraft's `parts`: which files each contributes, and where they go.

A part that grigri cannot build as charmcraft would is reported as not supported at once.
"""

import re
from collections.abc import Mapping
from dataclasses import field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Literal

from grigri.charms.build import filesets, grammar
from grigri.charms.fields import Fields
from grigri.charms.ignore import source_files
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
    "poetry": ("poetry-with", "poetry-export-extra-args"),
    "python": ("python-requirements", "python-packages", "python-constraints"),
    "reactive": ("reactive-charm-build-arguments",),
    "dump": (),
    "nil": (),
}
_DEFAULT = "craftctl default"
_STEPS = ("pull", "build", "stage", "prime")
_COMMON_KEYS = re.compile(
    r"plugin|source(-.+)?|override-(pull|build|stage|prime)"
    r"|after|organize|stage|prime|permissions|stage-packages"
)
_BUILD_KEYS = ("build-packages", "build-snaps", "build-environment")
_UNSUPPORTED_KEYS = ("stage-snaps", "overlay-packages", "overlay-script")
_CHARMCRAFT_CURE = "pack the charm with charmcraft, and deploy the .charm file"

# Where a part's source is: nowhere, in the project, in the sandbox's root, one file at a URL, or in
# a repository or an archive.
SourceKind = Literal["none", "project", "root", "file", "other"]


@frozen
class Part:
    name: str
    plugin: str
    spec: Fields
    source_kind: SourceKind
    source_folder: Path  # once it is on this host
    scripts: Mapping[str, str] = field(default_factory=dict)  # by step, those that have to run
    skipped_steps: tuple[str, ...] = ()  # whose scripts only install a toolchain
    added: Tree = field(default_factory=dict)  # files that count as the source's own

    @property
    def folder(self) -> Path:
        """Where the plugin works."""
        return self.source_folder / self.subfolder

    @property
    def subfolder(self) -> str:
        return clean_path(self.spec.text("source-subdir"))

    @property
    def is_python(self) -> bool:
        return self.plugin not in ("dump", "nil", "reactive")

    @property
    def is_plain(self) -> bool:
        """Whether its files can be taken from the project, with no step run on disk."""
        elsewhere = self.source_kind not in ("none", "project") or self.stage_packages
        return not (self.scripts or elsewhere or self.plugin == "reactive")

    @property
    def build_packages(self) -> list[str]:
        return [name for name in self.spec.texts("build-packages") if name != "rustup"]

    @property
    def stage_packages(self) -> list[str]:
        return self.spec.texts("stage-packages")

    @property
    def environment(self) -> list[tuple[str, str]]:
        settings = self.spec.listed_sections("build-environment")
        pairs = [(name, each.prose(name)) for each in settings for name in each.raw]
        for name, _ in pairs:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                problem = f"{quoted(name)} is not a variable's name"
                raise self.spec.invalid(problem, "build-environment")
        return pairs

    def idle_keys(self, *, in_plain_project: bool) -> list[str]:
        """The keys that the part sets and that change nothing in grigri's build."""
        followed = set(_PLUGINS[self.plugin])
        if self.is_python or self.skipped_steps or not in_plain_project:
            followed.update(_BUILD_KEYS)
        given = (key for key, value in self.spec.raw.items() if value)
        return [key for key in given if key not in followed and not _COMMON_KEYS.fullmatch(key)]

    @property
    def entrypoint(self) -> str:
        return clean_path(self.spec.text("charm-entrypoint", "src/charm.py"))

    def files(self) -> Tree:
        """What the plugin takes from the part's source."""
        if self.plugin == "nil":
            return {}
        files = source_files(self.folder) | self.added
        if self.plugin in ("charm", "dump"):
            return files
        return filesets.included(files, ["src", "lib"])

    def arrange(self, files: Tree) -> Tree:
        return self.primed(self.staged(files))

    def staged(self, files: Tree) -> Tree:
        return self._selected("stage", filesets.organized(files, self.spec.section("organize")))

    def primed(self, files: Tree) -> Tree:
        permissions = self.spec.listed_sections("permissions")
        return filesets.with_permissions(self._selected("prime", files), permissions)

    def inclusions(self, step: str) -> list[str]:
        # For the charm plugin, `prime` has long meant "these too", and it takes everything.
        if (step, self.plugin) == ("prime", "charm"):
            return []
        return [pattern for pattern in self.spec.texts(step) if not pattern.startswith("-")]

    def exclusions(self, step: str) -> list[str]:
        return [pattern[1:] for pattern in self.spec.texts(step) if pattern.startswith("-")]

    def _selected(self, step: str, files: Tree) -> Tree:
        if patterns := self.inclusions(step):
            files = filesets.included(files, patterns)
        return filesets.excluded(files, self.exclusions(step))


def parse_parts(charmcraft: Fields, folder: Path, variables: Mapping[str, str] = {}) -> list[Part]:
    """The parts, in the order of building. Where none is declared, the charm plugin is one."""
    declared = charmcraft.section("parts")
    if not declared.raw:
        return [Part("charm", "charm", declared, "project", folder.resolve())]
    parts = {
        name: _part(name, grammar.resolved(spec, variables), folder)
        for name, spec in declared.sections()
    }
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
    kind, source = _source(plugin, spec, folder.resolve())
    texts = {step: spec.text(f"override-{step}", _DEFAULT).strip() for step in _STEPS}
    texts = {step: text for step, text in texts.items() if text != _DEFAULT}
    skipped = tuple(step for step, text in texts.items() if _is_skipped(text, plugin, step))
    scripts = {step: text for step, text in texts.items() if step not in skipped}
    return Part(name, plugin, spec, kind, source, scripts, skipped)


def _is_skipped(script: str, plugin: str, step: str) -> bool:
    from grigri.charms.build.scripts import only_installs_toolchain

    return only_installs_toolchain(script, needs_default=(plugin, step) != ("nil", "build"))


def _source(plugin: str, spec: Fields, project: Path) -> tuple[SourceKind, Path]:
    if plugin == "nil" and not spec.has("source"):
        return "none", project
    source, kind = spec.text("source", "."), spec.text("source-type")
    if kind == "file" and source.startswith(("http://", "https://")):
        return "file", project
    path = (project / source).resolve()
    if ":" in source or kind not in ("", "local") or path.is_file():
        return "other", project
    if source.startswith("/") and not path.is_relative_to(project):
        return "root", project
    inner = (path / spec.text("source-subdir")).resolve()
    if not (path.is_relative_to(project) and inner.is_relative_to(project)):
        raise spec.invalid(f"{quoted(source)} is outside the charm's folder", "source")
    if not inner.is_dir():
        raise spec.invalid(f"{quoted(source)} is not a folder", "source")
    return "project", path


def _unsupported(part: str, what: str) -> Unsupported:
    return Unsupported(
        f"part {quoted(part)} uses {what}, which grigri cannot build", cure=_CHARMCRAFT_CURE
    )
