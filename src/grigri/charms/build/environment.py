"""Where one build happens: its folder and, from when the first command needs it, its sandbox."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import uv

from grigri.charms.build import scripts
from grigri.charms.build.context import Context
from grigri.charms.build.grammar import HOME
from grigri.charms.build.parts import Part
from grigri.charms.build.sandbox import apt, roots, tools
from grigri.charms.build.sandbox.init import Mounts
from grigri.charms.build.sandbox.runner import Answer, CommandFailed, Sandbox
from grigri.charms.build.sandbox.settings import Settings
from grigri.charms.build.sandbox.tools import TOOLS
from grigri.charms.cache import private_folder
from grigri.domain.bases import Runtime
from grigri.domain.errors import failing_to, quoted

PATH = (
    f"{HOME}/.local/bin:{TOOLS}/bin"
    f":/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin:{TOOLS}/snaps"
)
# charmcraft's build image, or one of its plugins, brings these without being asked.
_PACKAGE_OF = {
    **dict.fromkeys(("make", "gcc", "g++", "cc"), "build-essential"),
    **dict.fromkeys(("pip", "pip3"), "python3-pip"),
    **dict.fromkeys(("cargo", "rustc"), "cargo"),
    "venv": "python3-venv",
    "git": "git",
}
_NO_REPOSITORY = re.compile(r"fatal: not a git repository|objects/info/alternates|alternate object")


class Environment:
    def __init__(self, name: str, parts: list[Part], runtime: Runtime, context: Context) -> None:
        self._name = name
        self.runtime = runtime
        self.context = context
        self._parts = parts
        self._exits = contextlib.ExitStack()
        self._installed: set[str] = set()
        self._lists_updated = False
        self._variables: dict[str, str] = {}
        self._prepared = False

    @property
    def identity(self) -> object:
        """All that shapes the sandbox."""
        return self._name, self.runtime.base, [part.spec.raw for part in self._parts]

    def close(self) -> None:
        self._exits.close()

    @cached_property
    def work(self) -> Path:
        """The folder that the sandbox sees as its home. No link is in its path."""
        folder = Path(tempfile.mkdtemp(dir=private_folder(self.context.cache / "builds"))).resolve()
        self._exits.callback(shutil.rmtree, folder, ignore_errors=True)
        (folder / "home").mkdir()
        return folder / "home"

    def inside(self, path: Path) -> str:
        return str(HOME / path.relative_to(self.work))

    @cached_property
    def _image(self) -> Path | None:
        base = self.runtime.base
        if base == roots.host_base():
            return None
        if not (image := self.context.base_root(base)):
            self.context.warn(f"there is no image of {base}, so the build runs on this host's root")
        return image

    @property
    def is_on_base(self) -> bool:
        """Whether the sandbox's root is the system that the charm will run on."""
        return self._image is not None or self.runtime.base == roots.host_base()

    @property
    def image_cure(self) -> str:
        return f"run 'grigri add-image {self.runtime.base}'"

    @cached_property
    def python(self) -> str | None:
        """The machine's version of Python, if the sandbox has it."""
        if not (version := self.runtime.python or self.runtime.base.python):
            return None
        program = f"/usr/bin/python{version}"
        if os.path.lexists(f"{self._image or ''}{program}"):
            return program
        return None if self._image else _host_python(version)

    def run(self, script: str, variables: Mapping[str, str] = {}, answer: Answer = str) -> str:
        sandbox = self._sandbox
        try:
            return sandbox.run(script, {**self._variables, **variables}, answer)
        except CommandFailed as failure:
            if failure.is_cut:
                log = private_folder(self.context.cache / "builds") / "failure.log"
                log.write_text(failure.output, encoding="utf-8")
                failure.cure = f"its whole output is in {quoted(log, 300)}"
            if _NO_REPOSITORY.search(failure.output):
                failure.cure = "build from a full clone, as git sees only the project's own folder"
            raise

    def skipped_toolchains(self) -> list[str]:
        """What scripts have tried to install since the last call, and were spared."""
        notes = self.work / tools.NOTES
        if notes.is_symlink() or not notes.is_file():
            return []
        lines = notes.read_text(errors="replace").splitlines()
        notes.unlink()
        return list(dict.fromkeys(lines))

    def prepare(self) -> None:
        """Install the `build-packages`, less those that only serve to compile dependencies."""
        if self._prepared:
            return
        self._prepared = True
        texts = [text for part in self._parts for text in part.scripts.values()]
        called = {command[0] for text in texts for command in scripts.commands_of(text)}
        compiles = not all(map(scripts.only_moves_files, texts))
        used = called & {"curl", "wget"}
        for part in self._parts:
            wanted = part.build_packages
            if not compiles and (part.is_python or part.skipped_steps):
                wanted = [name for name in wanted if not scripts.is_for_compiling(name)]
                wanted = [name for name in wanted if name in used or not scripts.is_toolchain(name)]
            self.install(wanted, part)
            if part.scripts:
                needed = called if compiles else called & {"git"}
                self.install({_PACKAGE_OF[name] for name in needed & _PACKAGE_OF.keys()}, part)

    def prepare_compilers(self, part: Part, *, rust: bool) -> None:
        compilers = ["build-essential", "python3-dev", *(["cargo"] if rust else [])]
        declared = [name for each in self._parts for name in each.build_packages]
        self.install([*compilers, *declared], part)

    def install(self, packages: Iterable[str], part: Part) -> None:
        if not (wanted := sorted(set(packages) - self._installed)):
            return
        self._installed.update(wanted)
        with failing_to(f"install the build-packages of part {quoted(part.name)}"):
            if not self._has_apt:
                names = quoted(" ".join(wanted))
                self.context.warn(f"this host has no apt, so the build goes on without {names}")
            elif missing := self.run(apt.list_missing(wanted)).split():
                self.context.progress(f"Installing {', '.join(missing)} in the sandbox")
                self.run_apt(apt.install(missing))

    def run_apt(self, script: str) -> None:
        try:
            self.update_package_lists()
            self.run(script)
        except CommandFailed as failure:
            if not self.is_on_base:
                cure = f"to build with the packages of its base, {self.image_cure}"
                failure.cure = f"{failure.cure}; {cure}" if failure.cure else cure
            raise

    def update_package_lists(self) -> None:
        if not self._lists_updated:
            self._lists_updated = True
            self.run(apt.UPDATE)

    @cached_property
    def _has_apt(self) -> bool:
        return os.path.lexists(f"{self._image or ''}/usr/bin/apt-get")

    @cached_property
    def _sandbox(self) -> Sandbox:
        folder, image = self.work.parent, self._image
        self.context.progress("Starting the build's sandbox")
        mounts = roots.image_root(folder, image) if image else roots.host_root(folder)
        (folder / "root").mkdir(exist_ok=True)
        self._add_tool_mounts(mounts)
        sandbox = Sandbox(folder, mounts)
        self._exits.callback(sandbox.close)
        return sandbox

    def _add_tool_mounts(self, mounts: Mounts) -> None:
        own = self.work.parent / "tools"
        settings = Settings(f"{TOOLS}/host")
        programs = dict(tools.PROGRAMS)
        lent = {f"{TOOLS}/uv": uv.find_uv_bin(), **settings.paths}
        if self.python and not self.python.startswith("/usr/"):
            prefix = Path(self.python).parents[1]
            paths = (Path(self.python), prefix / "lib", prefix / "include")
            lent |= {str(path): str(path) for path in paths if path.exists()}
        if self.python and not self.python.startswith("/usr/bin/"):
            programs |= tools.python_programs(self.python)
        _write(own / "bin", programs, 0o755)
        snaps = [snap for part in self._parts for snap in part.spec.texts("build-snaps")]
        _write(own / "snaps", tools.snap_placeholders(snaps), 0o755)
        _write(own, {"apt.conf": apt.SETTINGS}, 0o644)
        _write(self.work / ".local/bin", tools.USER_PROGRAMS, 0o755)
        _write(self.work, settings.files | {".cargo/env": "", ".local/bin/env": ""}, 0o600)
        mounts["writable"] |= {HOME[1:]: str(self.work), TOOLS[1:]: str(own)}
        mounts["read_only"] |= {place[1:]: path for place, path in lent.items()}
        self._variables = settings.variables | {
            "PATH": PATH,
            "HOME": HOME,
            "USER": "root",
            "LANG": "C.UTF-8",
            "APT_CONFIG": f"{TOOLS}/apt.conf",
            "DEBIAN_FRONTEND": "noninteractive",
            "TAR_OPTIONS": "--no-same-owner",
            "GRIGRI_PYTHON": self.python or "/usr/bin/python3",
            # No toolchain is downloaded unless a script asks for it.
            "UV_PYTHON_DOWNLOADS": "manual",
            "MATURIN_NO_INSTALL_RUST": "1",
            "CHARM_HIDE_METRICS": "1",  # charm-tools would report each build to its makers
        }


def exports(part: Part) -> str:
    """In double quotes, as charmcraft has it, so that a value can refer to other variables."""
    return "".join(f'export {name}="{value}"; ' for name, value in part.environment)


def in_folder(folder: str) -> str:
    return f"cd {shlex.quote(folder)}; "


def _write(folder: Path, files: Mapping[str, str], mode: int) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
        (folder / name).chmod(mode)


def _host_python(version: str) -> str | None:
    """One that the user has installed, whether by uv, by pyenv or on the PATH."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    folders = [*map(str, pyenv.glob(f"versions/{version}.*/bin")), *os.get_exec_path()]
    found = subprocess.run(
        [uv.find_uv_bin(), "python", "find", "--system", "--no-project", f"cpython@{version}"],
        cwd="/",
        env={**os.environ, "PATH": os.pathsep.join(folders)},
        capture_output=True,
        text=True,
    )
    return None if found.returncode else os.path.realpath(found.stdout.strip())
