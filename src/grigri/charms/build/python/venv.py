"""A charm's dependencies, installed by uv for a machine's Python and architecture.

The result is a flat folder for PYTHONPATH, made once for each set of requirements. It holds no
interpreter and no path of the host that built it.
"""

import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from grigri.charms import tree
from grigri.charms.build.context import Progress
from grigri.charms.build.python.host_installs import project_settings
from grigri.charms.build.python.requirements import Requirements
from grigri.charms.build.python.versions import python_allowed
from grigri.charms.build.python.wheels import install_wheels
from grigri.charms.cache import cached
from grigri.charms.documents import read_text
from grigri.charms.ignore import source_files
from grigri.charms.layout import needs_compiled
from grigri.domain.errors import Invalid, Unsupported, failing_to
from grigri.domain.frozen import frozen

OLDEST_PYTHON = "3.10"  # the oldest that the agent runs on

_RECIPE = 2  # raise it when the same requirements come to give another folder
_OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_LOCAL_REFERENCE = re.compile(
    r"(?m)^[ \t]*(?:-[rcef]|--(?:requirement|constraint|editable)|[./])"
    r"|^[\w.-]+(?:/|\.whl|\.tar\.gz)|file:|@ \.|\b(?:path|directory|workspace) = |\bdynamic = "
    r'|editable = "(?!\.")|find-links'
)

# Given the requirements, a version of Python and an architecture, it fills a folder.
Installer = Callable[[Requirements, str, str, Path], None]


@frozen
class Interpreter:
    """The Python that will run the charm."""

    version: str
    arch: str
    portable: bool = False  # it may turn out to be another version


def venv_files(
    needed: Requirements, python: Interpreter, cache: Path, progress: Progress
) -> tree.Tree:
    """From wheels alone."""
    with failing_to("install the charm's dependencies"):
        return Venv(needed, python, cache).files(progress)


class Venv:
    """A `variant` is whatever else decides what its installer makes."""

    def __init__(self, needed: Requirements, python: Interpreter, cache: Path) -> None:
        self._needed = needed
        self._python = python
        self._folder = cache.absolute() / "venvs"
        self._recipe = (_RECIPE, _OWN_PYTHON, python, _inputs(needed))

    def is_cached(self, variant: object) -> bool:
        return self._entry(variant).exists()

    def files(
        self, progress: Progress, installer: Installer = install_wheels, variant: object = None
    ) -> tree.Tree:
        needed, python = self._needed, self._python

        def install(version: str, folder: Path) -> None:
            installer(needed, version, python.arch, folder)
            folder.mkdir(exist_ok=True)
            _forget_builder(folder)

        def make(folder: Path) -> None:
            progress(f"Installing dependencies for Python {python.version} on {python.arch}")
            install(python.version, folder)
            if self._may_run_on_older() and not any(map(needs_compiled, _files(folder))):
                _add_backports(install, folder)
            if python.version == _OWN_PYTHON:
                _compile(folder)

        return _files(cached(self._entry(variant), make))

    def _may_run_on_older(self) -> bool:
        if not self._python.portable or self._python.version == OLDEST_PYTHON:
            return False
        return not self._needed.from_project or python_allowed(self._needed.folder, OLDEST_PYTHON)

    def _entry(self, variant: object) -> Path:
        return (
            self._folder / hashlib.sha256(repr((self._recipe, variant)).encode()).hexdigest()[:32]
        )


def _files(folder: Path) -> tree.Tree:
    # The builder's umask is no part of the charm: any user on the machine may read these.
    return {
        f"venv/{path}": replace(entry, mode=entry.mode | (0o055 if entry.mode & 0o100 else 0o044))
        for path, entry in tree.walk(folder).items()
    }


def _inputs(needed: Requirements) -> object:
    texts = [read_text(needed.folder / name) for name in needed.inputs]
    # Or one project's index would decide what another gets for the same names.
    texts += map(repr, project_settings(needed.folder))
    # Requirements that point at other files depend on those too.
    if _LOCAL_REFERENCE.search("\n".join((*texts, *needed.packages, *needed.pins))):
        texts.append(tree.digest(source_files(needed.folder)))
    return replace(needed, folder=Path()), texts


def _forget_builder(target: Path) -> None:
    """Remove what names the builder: scripts with its interpreter, and its install records."""
    shutil.rmtree(target / "bin", ignore_errors=True)
    (target / ".lock").unlink(missing_ok=True)
    records = ("direct_url.json", "uv_cache.json", "uv_build.json")
    for info in target.glob("*.dist-info"):
        for name in records:
            (info / name).unlink(missing_ok=True)
        rows = (info / "RECORD").read_text(encoding="utf-8").splitlines(keepends=True)
        kept = (row for row in rows if (target / row.rsplit(",", 2)[0].strip('"')).exists())
        (info / "RECORD").write_text("".join(kept), encoding="utf-8")


def _add_backports(install: Callable[[str, Path], None], target: Path) -> None:
    """Add the packages that only an older Python needs, such as typing-extensions."""
    with tempfile.TemporaryDirectory() as scratch:
        older = Path(scratch)
        try:
            install(OLDEST_PYTHON, older)
        except (Invalid, Unsupported):
            return  # the dependencies themselves rule out an older Python
        if any(map(needs_compiled, _files(older))):
            return
        present = {_distribution(path) for path in target.iterdir()}
        for path in older.iterdir():
            if _distribution(path) not in present:
                shutil.move(path, target)


def _distribution(path: Path) -> str:
    """A top-level name without its version, so that two releases of a package count as one."""
    return re.sub(r"-[^-]+(?=\.dist-info$)", "", path.name).lower()


def _compile(folder: Path) -> None:
    """Spare each unit's first hook the compiling. Hashes, unlike times, survive an archive."""
    options = ("-qq", "--invalidation-mode=checked-hash", "-d", "venv", str(folder))
    # A file that does not compile is no fault until it is imported, so the exit code is not read.
    subprocess.run([sys.executable, "-I", "-m", "compileall", *options], capture_output=True)
