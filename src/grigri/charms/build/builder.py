"""Turning a source folder into a `.charm` archive."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from grigri.charms import tree
from grigri.charms.build.assembly import Assembly, with_version
from grigri.charms.build.context import BaseRoot, Context, Progress
from grigri.charms.cache import cached, publish
from grigri.charms.platforms import Platform, Target
from grigri.charms.source import HOST_ARCH, Source, read_source, reporting_os_errors
from grigri.domain.bases import DEFAULT_BASE, Runtime
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.frozen import frozen


@frozen
class EarlierBuild:
    version: str
    digest: str  # SHA-256 of its archive

    def is_archive(self, path: Path) -> bool:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.digest


def _ignore(_anything: object) -> None:
    pass


def default_store_url() -> str:
    from grigri.domain.model_config import SETTINGS

    return os.environ.get("CHARMHUB_URL") or str(SETTINGS["charmhub-url"].default)


def build_charm(
    folder: Path,
    *,
    runtime: Runtime,
    cache: Path,
    progress: Progress,
    warn: Progress = _ignore,
    base_root: BaseRoot = _ignore,
    store_url: Callable[[], str] = default_store_url,
    earlier: EarlierBuild | None = None,
) -> Path:
    """The folder's archive for machines that run `runtime`, kept in `cache`.

    Any commit changes git's version of every charm in the repository. If nothing else has changed
    since the `earlier` build, the archive is that one.
    """
    context = Context(cache, progress, warn, base_root, store_url)
    with reporting_os_errors():
        source = read_source(folder)
        target = replace(_nearest(source, runtime), platforms=tuple(source.description.platforms))
        assembly = Assembly(source, target, runtime, context, to_deploy=True)
        with assembly.files() as files:
            if earlier and assembly.git_version not in ("", earlier.version):
                archive = _archive(with_version(files, earlier.version), source, cache)
                if earlier.is_archive(archive):
                    return archive
            return _archive(files, source, cache)


def pack(
    folder: Path,
    *,
    output: Path | None,
    cache: Path,
    progress: Progress,
    warn: Progress = _ignore,
    base_root: BaseRoot = _ignore,
    store_url: Callable[[], str] = default_store_url,
    only: Sequence[str | int] = (),
) -> list[Path]:
    """Write an archive for each platform that the charm declares for this host's architecture.

    `output` is a folder for them (by default the current one), or the name of the only one.
    `only` picks the platforms instead, by label or by position.
    """
    context = Context(cache, progress, functools.cache(warn), base_root, store_url)  # each once
    with reporting_os_errors():
        source = read_source(folder)
        destinations = _destinations(source.meta.name, _targets(source, only), output or Path())
        for destination, target in destinations.items():
            with Assembly(source, target, _runtime_of(target), context).files() as files:
                publish(destination, partial(tree.write_archive, files))
    return list(destinations)


def _archive(files: tree.Tree, source: Source, cache: Path) -> Path:
    path = cache / "archives" / f"{source.meta.name}-{tree.digest(files)[:32]}.charm"
    return cached(path, partial(_write_private, files))


def _write_private(files: tree.Tree, destination: Path) -> None:
    destination.touch(0o600)
    tree.write_archive(files, destination)


def _nearest(source: Source, runtime: Runtime) -> Target:
    """The declared platform that is most like the machine."""

    def match_rank(target: Target) -> tuple[bool, bool]:
        archs = [each.architectures or (runtime.arch,) for each in target.platforms]
        bases = [each.base for each in target.platforms]
        return any(runtime.arch in each for each in archs), runtime.base in bases

    return max(source.targets, key=match_rank, default=Target(runtime.arch, ()))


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
    """An archive for several bases gets the Python of the one that charmcraft builds on."""
    built_on = [each for base in target.build_on for each in target.platforms if each.base == base]
    first = next(iter(built_on or target.platforms), Platform(DEFAULT_BASE))
    native = not first.architectures or HOST_ARCH in first.architectures
    return Runtime(first.base, first.base.python, HOST_ARCH if native else first.architectures[0])
