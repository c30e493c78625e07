"""charmcraft's steps (pull, build, stage, prime) on disk, for parts with override scripts.

A script runs in the sandbox. Its `craftctl default` runs outside, and writes only under the work
folder, whatever links the script has left there.
"""

import os
import shlex
import shutil
import stat
from collections.abc import Callable, Iterable, Sequence
from dataclasses import field, replace
from pathlib import Path

from grigri.charms import sandbox, tree
from grigri.charms.ignore import pulled_files
from grigri.charms.parts import Part
from grigri.charms.source import HOST_ARCH, Source
from grigri.charms.tree import Tree
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted
from grigri.domain.frozen import frozen

_CRAFTCTL = f"""\
#!/usr/bin/env bash
echo "$*" >&"${sandbox.CHANNEL}" && read -ru "${sandbox.CHANNEL}"
"""


@frozen
class Lifecycle:
    source: Source
    arch: str
    work: Path  # an empty folder, with no link in its path
    plugin_files: Callable[[Part], Tree]
    progress: Callable[[str], None]
    _staged: dict[str, set[str]] = field(default_factory=dict)

    def primed(self, parts: Sequence[Part]) -> Tree:
        """The files that the parts leave for the charm. They stay in the work folder."""
        self._put({"craftctl": tree.Entry.of_text(_CRAFTCTL, 0o755)}, "bin")
        self._put(pulled_files(self.source.folder), "project")
        for folder in ("home", "stage", "prime"):
            self._put({}, folder)
        for part in parts:
            for folder in ("src", "build", "install"):
                self._put({}, _own(part, folder))
            self._step(part, "pull", _own(part, "src"), self._pull)
            self._put(self._get(_own(part, "src")), _own(part, "build"))
            self._step(part, "build", _own(part, "build"), self._build)
            self._step(part, "stage", "stage", self._stage)
        for part in parts:
            self._step(part, "prime", "prime", self._prime)
        return self._get("prime")

    def _pull(self, part: Part) -> None:
        if part.has_source:
            self._put(pulled_files(part.folder), _own(part, "src"))

    def _build(self, part: Part) -> None:
        built = replace(part, folder=self._within(_own(part, "build")))
        self._put(self.plugin_files(built), _own(part, "install"))

    def _stage(self, part: Part) -> None:
        files = part.selected("stage", part.organized(self._get(_own(part, "install"))))
        self._staged[part.name] = set(files)
        self._put(files, "stage")

    def _prime(self, part: Part) -> None:
        own = self._staged.get(part.name, set())
        files = {path: entry for path, entry in self._get("stage").items() if path in own}
        self._put(part.selected("prime", files), "prime")

    def _step(self, part: Part, step: str, folder: str, default: Callable[[Part], None]) -> None:
        def obey(request: str) -> None:
            if request != "default":
                cause = f"grigri does not support {quoted(f'craftctl {request}')}"
                raise Unsupported(cause, cure="pack the charm with charmcraft")
            default(part)

        if step not in part.scripts:
            default(part)
            return
        action = f"override-{step} of part {quoted(part.name)}"
        self.progress(f"Running {action}")
        preamble = [f"cd {shlex.quote(str(sandbox.INSIDE / folder))}", *_exports(part.environment)]
        script = f"{'; '.join(preamble)}; {part.scripts[step]}"  # its lines keep their numbers
        with failing_to(f"run {action}"):
            sandbox.run(script, self.work, self._variables(part, step), obey)

    def _variables(self, part: Part, step: str) -> dict[str, str]:
        folders = {
            "HOME": "home",
            "XDG_CACHE_HOME": "home/.cache",
            "TMPDIR": "",
            "CRAFT_PROJECT_DIR": "project",
            "CRAFT_PART_SRC": _own(part, "src"),
            "CRAFT_PART_SRC_WORK": _own(part, "src"),
            "CRAFT_PART_BUILD": _own(part, "build"),
            "CRAFT_PART_BUILD_WORK": _own(part, "build"),
            "CRAFT_PART_INSTALL": _own(part, "install"),
            "CRAFT_STAGE": "stage",
            "CRAFT_PRIME": "prime",
        }
        programs = [str(sandbox.INSIDE / each) for each in ("bin", "stage/usr/bin", "stage/bin")]
        return {name: str(sandbox.INSIDE / folder) for name, folder in folders.items()} | {
            "PATH": os.pathsep.join((*programs, *os.get_exec_path())),
            "CRAFT_PROJECT_NAME": self.source.meta.name,
            "CRAFT_PART_NAME": part.name,
            "CRAFT_STEP_NAME": step.upper(),
            "CRAFT_ARCH_BUILD_ON": HOST_ARCH,
            "CRAFT_ARCH_BUILD_FOR": self.arch,
            "CRAFT_TARGET_ARCH": self.arch,
            "CRAFT_PARALLEL_BUILD_COUNT": str(os.cpu_count() or 1),
        }

    def _get(self, folder: str) -> Tree:
        return tree.walk(self._within(folder))

    def _put(self, files: Tree, folder: str) -> None:
        self._within(folder).mkdir(parents=True, exist_ok=True)
        for path, entry in files.items():
            parent, _, name = f"{folder}/{path}".rpartition("/")
            _write(entry, self._within(parent) / name)

    def _within(self, folder: str) -> Path:
        path = Path(os.path.realpath(self.work / folder))
        if not path.is_relative_to(self.work):
            raise Invalid(f"{quoted(folder)} is a link that leads outside the build")
        return path


def _own(part: Part, folder: str) -> str:
    return f"parts/{part.name}/{folder}"


def _exports(environment: Iterable[tuple[str, str]]) -> list[str]:
    """In double quotes, as charmcraft has it, so that a value can refer to other variables."""
    return [f'export {name}="{value}"' for name, value in environment]


def _write(entry: tree.Entry, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if entry.is_folder:
        path.mkdir(exist_ok=True)
        return
    path.unlink(missing_ok=True)
    if not entry.is_file:
        path.symlink_to(os.fsdecode(entry.content))
        return
    with entry.open() as content, path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(stat.S_IMODE(entry.mode))
