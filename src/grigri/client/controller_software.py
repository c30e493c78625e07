"""The controller's software for another host: this grigri, and its dependencies' wheels unpacked.

The host needs only its Python: no pip, no compiler and no way to a package index.
"""

import io
import re
import sys
import tarfile
import tempfile
from collections.abc import Callable
from importlib import metadata
from pathlib import Path

import grigri
from grigri.charms import tree
from grigri.charms.requirements import Requirements
from grigri.charms.venv import Interpreter, venv_files
from grigri.client.files import user_folder
from grigri.domain.errors import GrigriError

_CLIENT_ONLY = ("uv",)


def pack_software(python: Interpreter, progress: Callable[[str], None]) -> bytes:
    """A .tar.gz of a folder for PYTHONPATH."""
    own = tree.walk(Path(grigri.__file__).parent, lambda path, _: path.endswith("__pycache__"))
    files = _dependencies(python, progress) | {f"grigri/{path}": own[path] for path in own}
    progress("Packing the controller")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path, entry in sorted(files.items()):
            if entry.is_file and "__pycache__" not in path:
                member = tarfile.TarInfo(path)
                member.size, member.mode = entry.size, 0o644
                with entry.open() as content:
                    archive.addfile(member, content)
    return packed.getvalue()


def _dependencies(python: Interpreter, progress: Callable[[str], None]) -> tree.Tree:
    wanted = [line for line in metadata.requires("grigri") or () if _serves_controller(line)]
    cache = Path(user_folder("GRIGRI_CACHE", "XDG_CACHE_HOME", "~/.cache"))
    with tempfile.TemporaryDirectory() as empty:
        needed = Requirements(
            Path(empty), packages=("--only-binary :all:", *wanted), pins=_pins(python)
        )
        try:
            files = venv_files(needed, python, cache, progress)
        except GrigriError as error:
            error.cause = error.cause.replace("the charm's", "the controller's")
            raise
    return {path.removeprefix("venv/"): entry for path, entry in files.items()}


def _serves_controller(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", requirement)[0]
    return name not in _CLIENT_ONLY and "extra ==" not in requirement


def _pins(python: Interpreter) -> tuple[str, ...]:
    """The versions that run here. Another Python may have no wheels of those."""
    if python.version != f"{sys.version_info.major}.{sys.version_info.minor}":
        return ()
    # Of two copies, the earlier on the path is the one that is imported.
    versions = {each.name: each.version for each in reversed(list(metadata.distributions()))}
    return tuple(
        sorted(
            f"{name}=={version}"
            for name, version in versions.items()
            if name and re.fullmatch(r"[0-9]+(\.[0-9]+)*", version)
        )
    )
