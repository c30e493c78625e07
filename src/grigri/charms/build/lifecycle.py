"""charmcraft's steps (pull, build, stage, prime) on disk, for a project that is not plain.

A script runs in the sandbox. Its `craftctl default` runs outside, and writes only under the work
folder, whatever links the script has left there.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from grigri.charms import tree
from grigri.charms.build import build_snaps, pulling, scripts
from grigri.charms.build.environment import PATH, Environment, exports, in_folder
from grigri.charms.build.grammar import HOME
from grigri.charms.build.parts import Part
from grigri.charms.build.sandbox import apt
from grigri.charms.ignore import ignored_files, pulled_files
from grigri.charms.source import HOST_ARCH
from grigri.charms.tree import Entry, Tree
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted

# `charm proof` and `charm build` exit with 100 for warnings. Where it sees CRAFT_PART_NAME,
# charm-tools has apt install what it has here already. It builds Cython from source just to read
# other packages' metadata, and Cython's own C extensions take many minutes.
_CHARM_BUILD = """\
export CRYPTOGRAPHY_OPENSSL_NO_LEGACY=true NO_CYTHON_COMPILE=true; unset CRAFT_PART_NAME
tool() {{ charm "$@" || {{ code=$?; ((code == 100)) || exit $code; }}; }}
tool proof
built=$(mktemp -d); ln -s "$CRAFT_PART_INSTALL" "$built/$CRAFT_PROJECT_NAME"
tool build {arguments} -o "$built" --name "$CRAFT_PROJECT_NAME"
"""


class Lifecycle:
    def __init__(
        self,
        environment: Environment,
        variables: Mapping[str, str],
        plugin_files: Callable[[Part], Tree],
    ) -> None:
        self._environment = environment
        self._variables = variables
        self._plugin_files = plugin_files
        self._staged: dict[str, set[str]] = {}
        self.version = ""  # as `craftctl set` gave it

    def primed(self, parts: Sequence[Part], project: Tree) -> Tree:
        """The files that the parts leave for the charm. They stay in the work folder."""
        self._put(project, "project")
        for folder in ("stage", "prime"):
            self._put({}, folder)
        for part in parts:
            for folder in ("src", "build", "install"):
                self._put({}, _own(part, folder))
            self._step(part, "pull", _own(part, "src"), self._pull)
            self._unpack_packages(part)
            self._put(self._get(_own(part, "src")), _own(part, "build"))
            self._step(part, "build", _own(part, f"build/{part.subfolder}"), self._build)
            self._step(part, "stage", "stage", self._stage)
        for part in parts:
            self._step(part, "prime", "prime", self._prime)
        return self._get("prime")

    def _pull(self, part: Part) -> None:
        folder = self._within(_own(part, "src"))
        with failing_to(f"pull the source of part {quoted(part.name)}"):
            match part.source_kind:
                case "project":
                    added = {f"{part.subfolder or '.'}/{k}": v for k, v in part.added.items()}
                    self._put(pulled_files(part.source_folder) | added, _own(part, "src"))
                case "file":
                    pulling.download_file(part, folder, self._environment)
                case "root":
                    self._check_native()
                    pulling.copy_from_root(part, folder, self._environment)
                case "other":
                    pulling.pull_with_craft_parts(part, folder, self._environment)

    def _unpack_packages(self, part: Part) -> None:
        if part.stage_packages:
            self._environment.context.progress(f"Unpacking {', '.join(part.stage_packages)}")
            with failing_to(f"get the stage-packages of part {quoted(part.name)}"):
                self._check_native()
                install = f"{HOME}/{_own(part, 'install')}"
                self._environment.run_apt(apt.unpack(part.stage_packages, install))

    def _check_native(self) -> None:
        if (arch := self._environment.runtime.arch) != HOST_ARCH:
            cause = f"the sandbox's packages are for {HOST_ARCH}, and the machine is {arch}"
            raise Unsupported(cause, cure=f"pack the charm on an {arch} host")

    def _build(self, part: Part) -> None:
        built = replace(part, source_folder=self._within(_own(part, "build")), added={})
        folder = _own(part, f"build/{part.subfolder}")
        self._within(folder)
        if part.plugin == "reactive":
            self._build_reactive(part, folder)
        elif part.plugin == "dump" and part.source_kind != "project":
            # What looks like clutter in a project, such as build/, may be a download's content.
            files = tree.walk(built.folder, lambda path, _: path == ".git")
            self._put(files, _own(part, "install"))
        else:
            files = self._plugin_files(built)
            self._put(files, _own(part, "install"))
            if part.plugin == "poetry":
                self._put({"requirements.txt": _exported(files)}, folder)

    def _build_reactive(self, part: Part, folder: str) -> None:
        given = part.spec.texts("reactive-charm-build-arguments")
        try:
            arguments = shlex.join(word for each in given for word in shlex.split(each))
        except ValueError as error:
            raise part.spec.invalid(str(error), "reactive-charm-build-arguments") from None
        self._environment.prepare_compilers(part, rust=False)
        self._environment.install(["git"], part)
        self._environment.context.progress(f"Running charm build for part {quoted(part.name)}")
        with failing_to(f"run charm build for part {quoted(part.name)}"):
            self._run(_CHARM_BUILD.format(arguments=arguments), part, "build", folder, str)
        # charm-tools copies the whole layer, and knows nothing of .jujuignore.
        ignored, built = ignored_files(self._within(folder)), self._get(_own(part, "install"))
        for path in ignored.keys() & built.keys():
            if built[path].is_file and _content(built[path]) == _content(ignored[path]):
                (self._within(_own(part, "install")) / path).unlink()

    def _stage(self, part: Part) -> None:
        files = part.staged(self._get(_own(part, "install")))
        if part.source_kind == "root" and part.plugin == "dump" and not files:
            cause = f"part {quoted(part.name)} found none of its files in the sandbox's root"
            raise Invalid(cause, cure="name the package that has them in build-packages")
        self._staged[part.name] = set(files)
        self._put(files, "stage")

    def _prime(self, part: Part) -> None:
        own = self._staged.get(part.name, set())
        files = {path: entry for path, entry in self._get("stage").items() if path in own}
        self._put(part.primed(files), "prime")

    def _step(self, part: Part, step: str, folder: str, default: Callable[[Part], None]) -> None:
        if step not in part.scripts:
            default(part)
            return
        self._environment.prepare()
        action = f"override-{step} of part {quoted(part.name)}"
        context = self._environment.context
        context.progress(f"Running {action}")
        answer = partial(self._answer, part, default)
        with failing_to(f"run {action}"):
            self._run(part.scripts[step], part, step, folder, answer)
        if skipped := self._environment.skipped_toolchains():
            context.warn(f"{action} ran without {' and '.join(skipped)}: grigri installs wheels")

    def _answer(self, part: Part, default: Callable[[Part], None], request: str) -> str:
        """Carry out a script's call of `craftctl`. The last two are those of grigri's own tools."""
        match request.split(maxsplit=1):
            case ["default"]:
                default(part)
            case ["get", "version"]:
                return self.version
            case ["set", setting] if setting.startswith("version="):
                self.version = setting.removeprefix("version=")
            case ["update-packages"]:
                self._environment.update_package_lists()
            case ["add-snaps", arguments]:
                build_snaps.add(arguments.split(), self._environment)
            case _:
                cause = f"grigri does not support {quoted(f'craftctl {request}')}"
                raise Unsupported(cause, cure="use 'default', 'get version' or 'set version='")
        return ""

    def _run(
        self, script: str, part: Part, step: str, folder: str, answer: Callable[[str], str]
    ) -> None:
        variables = self._step_variables(part, step)
        if scripts.places_toolchain(script + exports(part)):
            variables["GRIGRI_RUN_INSTALLERS"] = "1"
        # On the script's first line, so that its lines keep their numbers.
        self._environment.run(
            in_folder(f"{HOME}/{folder}") + exports(part) + script, variables, answer
        )

    def _step_variables(self, part: Part, step: str) -> dict[str, str]:
        src, build, install = (Path(HOME, _own(part, each)) for each in ("src", "build", "install"))
        prefixes = (install, Path(HOME, "stage"))
        programs = ("usr/sbin", "usr/bin", "sbin", "bin")
        return {
            **self._variables,
            "PATH": ":".join([*(f"{top}/{each}" for top in prefixes for each in programs), PATH]),
            "CRAFT_PART_NAME": part.name,
            "CRAFT_STEP_NAME": step.upper(),
            "CRAFT_PART_SRC": str(src),
            "CRAFT_PART_SRC_WORK": str(src / part.subfolder),
            "CRAFT_PART_BUILD": str(build),
            "CRAFT_PART_BUILD_WORK": str(build / part.subfolder),
            "CRAFT_PART_INSTALL": str(install),
            "CRAFT_PARALLEL_BUILD_COUNT": str(os.cpu_count() or 1),
        }

    def _get(self, folder: str) -> Tree:
        return tree.walk(self._within(folder))

    def _put(self, files: Tree, folder: str) -> None:
        tree.write_folder(files, self._within(folder), top=self._environment.work)

    def _within(self, folder: str) -> Path:
        work = self._environment.work
        return tree.within(work / folder, work)


def _own(part: Part, folder: str) -> str:
    return f"parts/{part.name}/{folder}"


def _content(entry: Entry) -> bytes:
    with entry.open() as file:
        return file.read()


def _exported(files: Tree) -> Entry:
    """The requirements.txt that charmcraft's poetry plugin leaves behind."""
    infos = (path.split("/")[1] for path in files if path.endswith(".dist-info/METADATA"))
    pins = {info.removesuffix(".dist-info").rpartition("-") for info in infos if "-" in info}
    lines = (f"{name.replace('_', '-').lower()}=={version}\n" for name, _, version in pins)
    return Entry.of_text("".join(sorted(lines)))
