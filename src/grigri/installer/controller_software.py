"""The controller's software for another host: this grigri, and its dependencies' wheels unpacked.

The SDK or the plug-in of one type of cloud goes with it. So does PostgreSQL's driver, even for a
store in SQLite, which a restore may move.
The host needs only its Python: no pip, no compiler and no way to a package index.
"""

import io
import re
import sys
import tarfile
import tempfile
from collections.abc import Callable
from importlib import metadata, util
from pathlib import Path

import grigri
from grigri.charms import tree
from grigri.charms.build.python.requirements import Requirements
from grigri.charms.build.python.venv import Interpreter, venv_files
from grigri.client.config.files import user_folder
from grigri.clouds.registry import BUILT_IN_TYPES, descriptor_of, find_plug_in
from grigri.domain.errors import GrigriError, Unsupported

_LAYOUT = "fast-sugiyama"
# uv and watchfiles serve only the client. uvicorn would load the second if it found it.
_NOT_FETCHED = ("grigri", "uv", "watchfiles", _LAYOUT)
_HAVE_DRIVER_WHEELS = ("amd64", "arm64")


def pack_software(python: Interpreter, cloud_type: str, progress: Callable[[str], None]) -> bytes:
    """A .tar.gz of a folder for PYTHONPATH.

    For a Python like this one, the dependencies have their bytecode, so the host compiles none.
    """
    files = fetch_dependencies(python, cloud_type, progress) | _files(Path(grigri.__file__).parent)
    files |= _layout_files()
    progress("Packing the controller")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path, entry in sorted(files.items()):
            if entry.is_file:
                member = tarfile.TarInfo(path)
                member.size, member.mode = entry.size, 0o644
                with entry.open() as content:
                    archive.addfile(member, content)
    return packed.getvalue()


def fetch_dependencies(
    python: Interpreter, cloud_type: str, progress: Callable[[str], None]
) -> tree.Tree:
    """They are cached, so only the first call for a Python and a cloud needs a package index."""
    driver = "postgresql" if python.arch in _HAVE_DRIVER_WHEELS else ""
    wanted = _requirements(metadata.distribution("grigri"), descriptor_of(cloud_type).extra, driver)
    plug_in_files: tree.Tree = {}
    if cloud_type not in BUILT_IN_TYPES:
        plug_in = find_plug_in(cloud_type)
        plug_in_files = _plug_in_files(plug_in)
        wanted += _requirements(plug_in.dist) if plug_in.dist else []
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
    return {path.removeprefix("venv/"): entry for path, entry in files.items()} | plug_in_files


def _requirements(package: metadata.Distribution, *extras: str) -> list[str]:
    marker = rf"""\s*;\s*extra == ['"]({"|".join(extras)})['"]$"""
    lines = (re.sub(marker, "", line) for line in package.requires or ())
    return [
        line
        for line in lines
        if re.split(r"[^\w.-]", line)[0].lower() not in _NOT_FETCHED and "extra ==" not in line
    ]


def _layout_files() -> tree.Tree:
    """Its wheels need a newer C library than a host need have, so it must not be required.

    One build serves every Python. Where it does not load, the dashboard's graph is a grid.
    """
    try:
        installed = metadata.distribution(_LAYOUT).files or []
    except metadata.PackageNotFoundError:
        return {}
    found = {str(each): Path(each.locate()) for each in installed if each.suffix != ".pyc"}
    return {name: tree.Entry(p.stat().st_mode, p, p.stat().st_size) for name, p in found.items()}


def _plug_in_files(plug_in: metadata.EntryPoint) -> tree.Tree:
    """Its package as it is installed here, since it may be on no index, and its entry point."""
    top = plug_in.module.partition(".")[0]
    spec = util.find_spec(top)
    if spec is None or spec.origin is None:
        raise Unsupported(f"cannot upload the plug-in's module {top}", cure="add --here")
    source = Path(spec.origin)
    if spec.submodule_search_locations:
        files = _files(source.parent)
    else:
        files = {source.name: tree.Entry(source.stat().st_mode, source, source.stat().st_size)}
    texts = {
        "METADATA": f"Metadata-Version: 2.1\nName: {top}\nVersion: 0\n",
        "entry_points.txt": f"[{plug_in.group}]\n{plug_in.name} = {plug_in.value}\n",
    }
    return files | {f"{top}-0.dist-info/{name}": tree.Entry.of_text(texts[name]) for name in texts}


def _files(package: Path) -> tree.Tree:
    found = tree.walk(package, lambda path, _: path.endswith("__pycache__"))
    return {f"{package.name}/{path}": entry for path, entry in found.items()}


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
