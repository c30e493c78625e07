"""Turning a source folder into a `.charm` archive."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from grigri.charms import layout, tree
from grigri.charms.cache import cached, publish
from grigri.charms.dispatch import dispatch_file, with_runnable_hooks
from grigri.charms.ignore import built_files
from grigri.charms.parts import Part, parse_parts
from grigri.charms.platforms import Platform, Target, manifest_of
from grigri.charms.requirements import requirements_of
from grigri.charms.source import HOST_ARCH, Source, read_source, reporting_os_errors
from grigri.charms.tree import Entry, Tree
from grigri.charms.yaml_scalars import QuotingDumper
from grigri.domain.bases import DEFAULT_BASE, Runtime
from grigri.domain.errors import Invalid, NotFound, Unsupported, quoted
from grigri.domain.frozen import frozen

Progress = Callable[[str], None]


def _ignore(_warning: str) -> None:
    pass


def build_charm(
    folder: Path, *, runtime: Runtime, cache: Path, progress: Progress, warn: Progress = _ignore
) -> Path:
    """The folder's archive for machines that run `runtime`, kept in `cache`."""
    with reporting_os_errors():
        source = read_source(folder)
        parts = _parts_of(source, warn)
        build = _Build(source, parts, source.description.platforms, runtime, cache, progress)
        with build.files() as files:
            archive = cache / "archives" / f"{source.meta.name}-{tree.digest(files)[:32]}.charm"
            return cached(archive, partial(tree.write_archive, files))


def pack(
    folder: Path,
    *,
    output: Path | None,
    cache: Path,
    progress: Progress,
    warn: Progress = _ignore,
    only: Sequence[str | int] = (),
) -> list[Path]:
    """Write an archive for each platform that the charm declares for this host's architecture.

    `output` is a folder for them (by default the current one), or the name of the only one.
    `only` picks the platforms instead, by label or by position.
    """
    with reporting_os_errors():
        source = read_source(folder)
        parts = _parts_of(source, warn)
        destinations = _destinations(source.meta.name, _targets(source, only), output or Path())
        for destination, target in destinations.items():
            runtime = _runtime_of(target)
            build = _Build(source, parts, target.platforms, runtime, cache, progress, portable=True)
            with build.files() as files:
                publish(destination, partial(tree.write_archive, files))
    return list(destinations)


def _parts_of(source: Source, warn: Progress) -> list[Part]:
    parts = parse_parts(source.charmcraft, source.folder)
    _check_libraries(source)
    for part in parts:
        if keys := ", ".join(map(quoted, part.idle_keys)):
            warn(f"part {quoted(part.name)} sets {keys}, to no effect in grigri's build")
    return parts


def _check_libraries(source: Source) -> None:
    """charmcraft downloads the declared charm libraries that a source lacks. grigri does not."""
    for library in source.charmcraft.listed_sections("charm-libs"):
        name = library.required_text("lib")
        charm, _, module = name.replace("-", "_").partition(".")
        major = library.prose("version").partition(".")[0]
        if not (source.folder / f"lib/charms/{charm}/v{major}/{module}.py").is_file():
            cause = f"the charm library {quoted(name)} is not in lib/, and grigri cannot fetch it"
            raise Unsupported(cause, cure="run 'charmcraft fetch-libs'")


@frozen
class _Build:
    source: Source
    parts: list[Part]
    platforms: Sequence[Platform]
    runtime: Runtime
    cache: Path
    progress: Progress
    portable: bool = False

    @contextlib.contextmanager
    def files(self) -> Iterator[Tree]:
        with tempfile.TemporaryDirectory(prefix="grigri-build-") as work:
            source = self.source
            files = built_files(source.folder) if source.is_built else self._assemble(Path(work))
            tree.check(files)
            yield with_runnable_hooks(files)

    def _assemble(self, work: Path) -> Tree:
        files = self._primed(work)
        files |= self._descriptive_files(compiled=any(map(layout.needs_compiled, files)))
        return dispatch_file(self.parts, files) | files

    def _primed(self, work: Path) -> Tree:
        if any(part.scripts for part in self.parts):
            from grigri.charms.lifecycle import Lifecycle

            arch = self.runtime.arch
            steps = Lifecycle(self.source, arch, work.resolve(), self._part_files, self.progress)
            return steps.primed(self.parts)
        files: Tree = {}
        for part in self.parts:
            files |= part.arrange(self._part_files(part))
        return files

    def _part_files(self, part: Part) -> Tree:
        files = part.files()
        needed = requirements_of(part) if part.is_python else None
        if needed is None:
            return files
        from grigri.charms.venv import Interpreter, venv_files  # a shell charm never pays for it

        python = Interpreter(self._python(), self.runtime.arch, self.portable)
        own = {path: entry for path, entry in files.items() if path.split("/")[0] != "venv"}
        return own | venv_files(needed, python, self.cache, self.progress)

    def _python(self) -> str:
        if version := self.runtime.python or self.runtime.base.python:
            return version
        raise Unsupported(
            f"the charm has dependencies, and the Python of {self.runtime.base} is unknown",
            cure="pack the charm with charmcraft, or choose another base",
        )

    def _descriptive_files(self, *, compiled: bool) -> Tree:
        """Written from what was parsed, so that the charm's own code reads what grigri read."""
        description = self.source.description
        platforms = self.platforms
        if compiled:
            platforms = [Platform(each.base, (self.runtime.arch,)) for each in platforms]
        documents = {
            "metadata.yaml": description.metadata.raw,
            "manifest.yaml": manifest_of(platforms),
            "config.yaml": description.config.raw,
            "actions.yaml": description.actions.raw,
            "lxd-profile.yaml": description.lxd_profile.raw,
        }
        texts = {name: _dump(document) for name, document in documents.items() if document}
        for name, line in (("revision", description.revision), ("version", description.version)):
            if line:
                texts[name] = f"{line}\n"
        return {name: Entry.of_text(text) for name, text in texts.items()}


def _targets(source: Source, only: Sequence[str | int]) -> list[Target]:
    known: dict[str | int, Target] = {target.label: target for target in source.targets}
    labels = ", ".join(map(str, known)) or "none"
    known.update(enumerate(source.targets))
    if unknown := [wanted for wanted in only if wanted not in known]:
        raise NotFound(f"the charm has no platform {quoted(unknown[0])}", cure=f"it has {labels}")
    chosen = [known[wanted] for wanted in only]
    native = [target for target in source.targets if _runtime_of(target).arch == HOST_ARCH]
    return chosen or native or source.targets or [Target("", tuple(source.description.platforms))]


def _destinations(name: str, targets: list[Target], output: Path) -> dict[Path, Target]:
    if output.is_dir():
        return {
            output / (f"{name}_{target.label}.charm" if target.label else f"{name}.charm"): target
            for target in targets
        }
    if not output.parent.is_dir():
        raise NotFound(f"folder {quoted(output.parent, 300)} not found", cure="create it first")
    if output.exists() and not (output.is_file() and output.suffix in (".charm", ".zip")):
        raise Invalid(f"{quoted(output, 300)} exists and is not a charm", cure="name another file")
    if len(targets) > 1:
        labels = ", ".join(target.label for target in targets)
        raise Invalid(f"the charm packs to several files ({labels})", cure="give -o a folder")
    return {output: targets[0]}


def _runtime_of(target: Target) -> Runtime:
    first = target.platforms[0] if target.platforms else Platform(DEFAULT_BASE)
    native = not first.architectures or HOST_ARCH in first.architectures
    return Runtime(first.base, first.base.python, HOST_ARCH if native else first.architectures[0])


def _dump(document: dict[str, Any]) -> str:
    return yaml.dump(document, Dumper=QuotingDumper, sort_keys=False)
