"""A charm's dependencies, installed by uv for a machine's Python and architecture.

The result is a flat folder for PYTHONPATH, made once for each set of requirements. It holds no
interpreter and no path of the host that built it.
"""

import contextlib
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from grigri.charms import tree
from grigri.charms.cache import cached
from grigri.charms.documents import read_text
from grigri.charms.environment import Environment
from grigri.charms.ignore import source_files
from grigri.charms.installers import Installation, NeedsSandbox, wrong_python
from grigri.charms.layout import needs_compiled
from grigri.charms.parts import Part
from grigri.charms.pythons import python_allowed, python_constraint
from grigri.charms.requirements import Requirements
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted

OLDEST_PYTHON = "3.10"  # the oldest that the agent runs on

_RECIPE = 2  # raise it when the same requirements come to give another folder
_OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_LOCAL_REFERENCE = re.compile(
    r"(?m)^[ \t]*(?:-[rcef]|--(?:requirement|constraint|editable|find-links)|[./])"
    r"|^[\w.-]+(?:/|\.whl|\.tar\.gz)|file:|@ \.|\b(?:path|directory|workspace) = |\bdynamic = "
    r'|editable = "(?!\.")'
)


def venv_files(
    needed: Requirements, part: Part, environment: Environment, *, portable: bool
) -> tree.Tree:
    """`portable` says that the machine's Python may turn out to be another version."""
    runtime, context = environment.runtime, environment.context
    if not (python := runtime.python or runtime.base.python):
        raise Unsupported(
            f"the charm has dependencies, and the Python of {runtime.base} is unknown",
            cure="pack the charm with charmcraft, or choose another base",
        )
    if needed.is_projects and not python_allowed(needed.folder, python):
        raise wrong_python(python_constraint(needed.folder), python, runtime)

    def make(installation: Installation, folder: Path) -> None:
        context.progress(f"Installing dependencies for Python {python} on {runtime.arch}")
        _install(installation, folder)
        if portable and not any(map(needs_compiled, _files(folder))):
            _add_backports(installation, folder)
        if python == _OWN_PYTHON:
            _compile(folder)

    from_wheels = Installation(needed, part, environment, python)
    key = _digest(_RECIPE, _OWN_PYTHON, python, runtime.arch, portable, _inputs(needed))
    # What a sandbox built depends on the rest of its part, and is not shared with other charms.
    built = context.cache.absolute() / "venvs" / _digest(key, environment.identity)
    with failing_to(f"install part {quoted(part.name)}'s dependencies"):
        if not built.exists():
            with contextlib.suppress(NeedsSandbox):
                return _files(cached(built.with_name(key), partial(make, from_wheels)))
        return _files(cached(built, partial(make, replace(from_wheels, sandboxed=True))))


def _files(folder: Path) -> tree.Tree:
    # The builder's umask is no part of the charm: any user on the machine may read these.
    return {
        f"venv/{path}": replace(entry, mode=entry.mode | (0o055 if entry.mode & 0o100 else 0o044))
        for path, entry in tree.walk(folder).items()
    }


def _inputs(needed: Requirements) -> object:
    texts = [read_text(needed.folder / name) for name in needed.inputs]
    # Requirements that point at other files depend on those too.
    if _LOCAL_REFERENCE.search("\n".join((*texts, *needed.packages, *needed.pins))):
        texts.append(tree.digest(source_files(needed.folder)))
    return replace(needed, folder=Path()), texts


def _digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]


def _install(installation: Installation, target: Path) -> None:
    installation.install(target)
    target.mkdir(exist_ok=True)
    _forget_builder(target)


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


def _add_backports(installation: Installation, target: Path) -> None:
    """Add the packages that only an older Python needs, such as typing-extensions."""
    needed = installation.needed
    ruled_out = needed.is_projects and not python_allowed(needed.folder, OLDEST_PYTHON)
    if installation.python == OLDEST_PYTHON or ruled_out:
        return
    with tempfile.TemporaryDirectory() as scratch:
        older = Path(scratch)
        try:
            _install(replace(installation, python=OLDEST_PYTHON), older)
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
