"""All the files of one archive: what its parts give, with its descriptive files and dispatch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from grigri.charms import layout, tree
from grigri.charms.build import filesets, grammar
from grigri.charms.build.context import Context
from grigri.charms.build.dispatch import dispatch_file, with_runnable_hooks
from grigri.charms.build.git import empty_submodules, git_version
from grigri.charms.build.parts import Part, parse_parts
from grigri.charms.build.python.requirements import requirements_of
from grigri.charms.ignore import built_files, pulled_files
from grigri.charms.platforms import Platform, Target, manifest_of
from grigri.charms.source import HOST_ARCH, Source
from grigri.charms.tree import Entry, Tree
from grigri.charms.yaml_scalars import QuotingDumper
from grigri.domain.bases import Runtime
from grigri.domain.errors import Invalid, quoted

if TYPE_CHECKING:
    from grigri.charms.build.environment import Environment

_MOST_WARNINGS = 5  # of one kind


def with_version(files: Tree, version: str) -> Tree:
    others = {name: entry for name, entry in files.items() if name != "version"}
    return others | {"version": Entry.of_text(f"{version}\n")} if version else others


class Assembly:
    """What only dependencies or scripts need is imported on use, so a shell charm is quick."""

    def __init__(
        self,
        source: Source,
        target: Target,
        runtime: Runtime,
        context: Context,
        *,
        to_deploy: bool = False,
    ) -> None:
        self._source = source
        self._target = target
        self._runtime = runtime
        self._context = context
        self._to_deploy = to_deploy
        self.git_version = git_version(source.folder) if to_deploy else ""
        self._exits = contextlib.ExitStack()
        platform = target.name or target.label or runtime.arch
        self._variables = grammar.project_variables(
            source.meta.name, platform, HOST_ARCH, runtime.arch
        )
        self._parts = parse_parts(source.charmcraft, source.folder, self._variables)

    @contextlib.contextmanager
    def files(self) -> Iterator[Tree]:
        """They can be read until the block ends."""
        with self._exits:
            source = self._source
            files = built_files(source.folder) if source.is_built else self._assemble()
            if self.git_version:
                files = with_version(files, self.git_version)
            tree.check(files)
            self._check_links(files)
            yield with_runnable_hooks(files)

    def _assemble(self) -> Tree:
        self._warn_of_the_unused()
        files = self._primed()
        described = self._descriptive_files(compiled=any(map(layout.needs_compiled, files)))
        if any(part.plugin == "reactive" for part in self._parts):
            # charm build has merged these with those of the layers.
            files = described | files | {"manifest.yaml": described["manifest.yaml"]}
        else:
            files |= described
        return dispatch_file(self._parts, files) | files

    @property
    def _is_plain(self) -> bool:
        return all(part.is_plain for part in self._parts)

    def _warn_of_the_unused(self) -> None:
        warn = self._context.warn
        for part in self._parts:
            name = quoted(part.name)
            if keys := ", ".join(map(quoted, part.idle_keys(in_plain_project=self._is_plain))):
                warn(f"part {name} sets {keys}, to no effect in grigri's build")
            for step in part.skipped_steps:
                warn(f"skipped override-{step} of part {name}, which only installs a toolchain")

    def _primed(self) -> Tree:
        libraries = self._libraries()
        parts = [self._with_libraries(part, libraries) for part in self._parts]
        files: Tree = {}
        if self._is_plain:
            for part in parts:
                files |= self._arranged(part)
            return files
        from grigri.charms.build.lifecycle import Lifecycle

        steps = Lifecycle(self._environment, self._variables, self._plugin_files)
        files = steps.primed(parts, pulled_files(self._source.folder) | libraries)
        if steps.version:
            files["version"] = Entry.of_text(f"{steps.version}\n")
        return files

    def _libraries(self) -> Tree:
        if not self._source.charmcraft.has("charm-libs"):
            return {}
        from grigri.charms.build.libraries import missing_libraries

        return missing_libraries(self._source, self._context)

    def _with_libraries(self, part: Part, libraries: Tree) -> Part:
        is_whole = part.source_kind == "project" and part.folder == self._source.folder.resolve()
        return replace(part, added=libraries) if is_whole else part

    def _arranged(self, part: Part) -> Tree:
        files = self._plugin_files(part)
        if self._to_deploy and self._runs_as_it_is:
            return filesets.excluded(files, [*part.exclusions("stage"), *part.exclusions("prime")])
        return part.arrange(files)

    @cached_property
    def _runs_as_it_is(self) -> bool:
        """Juju deploys such a folder whole, so its list of files to pack may be stale."""
        folder = self._source.folder.resolve()
        has_hooks = (folder / "hooks").is_dir() or (folder / "dispatch").is_file()
        only_copies = all(
            part.plugin in ("dump", "nil")
            and part.folder == folder
            and not (part.spec.has("organize") or part.spec.has("permissions"))
            for part in self._parts
        )
        return has_hooks and only_copies and (folder / "metadata.yaml").is_file()

    def _plugin_files(self, part: Part) -> Tree:
        files = part.files()
        needed = requirements_of(part) if part.is_python else None
        if needed is None:
            return files
        from grigri.charms.build.python.dependencies import dependency_files

        own = {path: entry for path, entry in files.items() if path.split("/")[0] != "venv"}
        return own | dependency_files(needed, part, self._environment, portable=not self._to_deploy)

    @cached_property
    def _environment(self) -> Environment:
        from grigri.charms.build.environment import Environment

        environment = Environment(self._source.meta.name, self._parts, self._runtime, self._context)
        self._exits.callback(environment.close)
        return environment

    def _descriptive_files(self, *, compiled: bool) -> Tree:
        """Written from what was parsed, so that the charm's own code reads what grigri read."""
        description = self._source.description
        platforms = self._target.platforms
        if compiled:
            platforms = tuple(Platform(each.base, (self._runtime.arch,)) for each in platforms)
        documents = {
            "metadata.yaml": description.metadata.raw,
            "manifest.yaml": manifest_of(platforms),
            "config.yaml": description.config.raw,
            "actions.yaml": description.actions.raw,
            "lxd-profile.yaml": description.lxd_profile.raw,
        }
        texts = {
            name: yaml.dump(document, Dumper=QuotingDumper, sort_keys=False)
            for name, document in documents.items()
            if document
        }
        for name, line in (("revision", description.revision), ("version", description.version)):
            if line:
                texts[name] = f"{line}\n"
        return {name: Entry.of_text(text) for name, text in texts.items()}

    def _check_links(self, files: Tree) -> None:
        dangling = sorted(tree.dangling_links(files).items())
        submodules = empty_submodules(self._source.folder) if dangling else []
        for link, target in dangling:
            for submodule in submodules:
                if Path(target).is_relative_to(submodule):
                    raise Invalid(
                        f"link {quoted(link)} leads into the empty submodule {quoted(submodule)}",
                        cure="run 'git submodule update --init'",
                    )
        for link, target in dangling[:_MOST_WARNINGS]:
            self._context.warn(
                f"link {quoted(link)} leads to {quoted(target)}, which is not packed"
            )
        if dangling[_MOST_WARNINGS:]:
            self._context.warn(f"{len(dangling) - _MOST_WARNINGS} more links lead to nothing")
