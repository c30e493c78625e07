"""A charm's dependencies, installed by uv for a machine's Python and architecture.

The result is a flat folder for PYTHONPATH, made once for each set of requirements. It holds no
interpreter and no path of the host that built it.
"""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import uv

from grigri.charms import tree
from grigri.charms.cache import cached
from grigri.charms.documents import read_text
from grigri.charms.ignore import source_files
from grigri.charms.layout import needs_compiled
from grigri.charms.requirements import Requirements
from grigri.domain.errors import GrigriError, Invalid, Unavailable
from grigri.domain.frozen import frozen

OLDEST_PYTHON = "3.10"  # the oldest that the agent runs on

_RECIPE = 1  # raise it when the same requirements come to give another folder
_OWN_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "ppc64el": "ppc64le"}
_LOCAL_REFERENCE = re.compile(
    r"(?m)^[ \t]*(?:-[rcef]|--(?:requirement|constraint|editable|find-links)|[./])"
    r"|^[\w.-]+(?:/|\.whl|\.tar\.gz)|file:|@ \.|\b(?:path|directory|workspace) = |\bdynamic = "
    r'|editable = "(?!\.")'
)
_NETWORK_TROUBLE = re.compile(r"Failed to fetch|error sending request|network was disabled")


@frozen
class Interpreter:
    """The Python that will run the charm."""

    version: str
    arch: str
    portable: bool = False  # it may turn out to be another version


def venv_files(
    needed: Requirements, python: Interpreter, cache: Path, progress: Callable[[str], None]
) -> tree.Tree:
    def make(folder: Path) -> None:
        progress(f"Installing dependencies for Python {python.version} on {python.arch}")
        _install(needed, python, folder)
        if python.portable and not any(map(needs_compiled, _files(folder))):
            _add_backports(needed, python, folder)
        if python.version == _OWN_PYTHON:
            _compile(folder)

    return _files(cached(cache.absolute() / "venvs" / _key(needed, python), make))


def _files(folder: Path) -> tree.Tree:
    # The builder's umask is no part of the charm: any user on the machine may read these.
    return {
        f"venv/{path}": replace(entry, mode=entry.mode | (0o055 if entry.mode & 0o100 else 0o044))
        for path, entry in tree.walk(folder).items()
    }


def _key(needed: Requirements, python: Interpreter) -> str:
    texts = [read_text(needed.folder / name) for name in needed.inputs]
    # Requirements that point at other files depend on those too.
    if _LOCAL_REFERENCE.search("\n".join((*texts, *needed.packages, *needed.pins))):
        texts.append(tree.digest(source_files(needed.folder)))
    recipe = (_RECIPE, _OWN_PYTHON, python, replace(needed, folder=Path()), texts)
    return hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]


def _install(needed: Requirements, python: Interpreter, target: Path) -> None:
    machine = _MACHINES.get(python.arch, python.arch)
    options = [f"--target={target}", f"--python-version={python.version}", "--link-mode=copy"]
    # Not every uv has a name for the rarer architectures, so a host of that kind stands for it.
    if machine in ("x86_64", "aarch64") or machine != os.uname().machine:
        options.append(f"--python-platform={machine}-unknown-linux-gnu")
    options += [f"--requirement={name}" for name in needed.files]
    options += [f"--constraint={name}" for name in needed.constraint_files]
    with tempfile.TemporaryDirectory() as scratch:
        for option, lines in (("requirement", _listed(needed)), ("constraint", needed.pins)):
            if lines:
                file = Path(scratch, f"{option}s.txt")
                file.write_text("\n".join(lines), encoding="utf-8")
                options.append(f"--{option}={file}")
        _uv(needed.folder, "pip", "install", *options)
    target.mkdir(exist_ok=True)
    _forget_builder(target)


def _listed(needed: Requirements) -> tuple[str, ...]:
    if needed.lock_options is None:
        return needed.packages
    options = ("--frozen", "--no-default-groups", "--no-emit-project", "--no-editable")
    return (_uv(needed.folder, "export", *options, *needed.lock_options), *needed.packages)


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


def _add_backports(needed: Requirements, python: Interpreter, target: Path) -> None:
    """Add the packages that only an older Python needs, such as typing-extensions."""
    if python.version == OLDEST_PYTHON:
        return
    with tempfile.TemporaryDirectory() as scratch:
        older = Path(scratch)
        try:
            _install(needed, replace(python, version=OLDEST_PYTHON), older)
        except Invalid:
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


def _uv(folder: Path, *arguments: str) -> str:
    done = subprocess.run(
        [uv.find_uv_bin(), *arguments, f"--python={sys.executable}", "--color=never", "--quiet"],
        cwd=folder,
        env=_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode != 0:
        raise _failure(done.stderr)
    return done.stdout


def _environment() -> dict[str, str]:
    environment = {**os.environ, "UV_PYTHON_DOWNLOADS": "never", "UV_COMPILE_BYTECODE": "0"}
    if "PIP_INDEX_URL" in environment and "UV_INDEX_URL" not in environment:
        environment.setdefault("UV_DEFAULT_INDEX", environment["PIP_INDEX_URL"])
    return environment


def _failure(stderr: str) -> GrigriError:
    said = " ".join(re.sub(r"[^ -~]|^error:", " ", stderr).split())
    said = re.sub(r"(?<=://)[^/\s]+@", "", said)  # an index's URL may hold a password
    if len(said) > 500:
        said = f"{said[:250]} … {said[-250:]}"
    cause = f"cannot install the charm's dependencies: {said.rstrip('.')}"
    if _NETWORK_TROUBLE.search(stderr):
        return Unavailable(cause, cure="check the network, or set UV_DEFAULT_INDEX to a mirror")
    return Invalid(cause)
