"""Reading a charm's source folder, without building or changing it."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grigri.charms.archive import read_archive
from grigri.charms.documents import load_yaml, read_bytes
from grigri.charms.fields import Fields
from grigri.charms.ignore import built_files
from grigri.charms.layout import tied_python
from grigri.charms.metadata import Description, is_text_in_charm, parse_charm
from grigri.charms.platforms import Target, charmcraft_targets, manifest_of
from grigri.domain.bases import juju_arch
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import GrigriError, Invalid, NotFound, Unsupported, quoted
from grigri.domain.frozen import frozen

HOST_ARCH = juju_arch(os.uname().machine)

_CHARMCRAFT = "charmcraft.yaml"
_METADATA_KEYS = (
    *("name", "summary", "description", "assumes", "subordinate", "terms", "charm-user"),
    *("provides", "requires", "peers", "extra-bindings"),
    *("storage", "resources", "devices", "containers"),
)
_SECTIONS = (
    *("provides", "requires", "peers", "extra-bindings", "storage", "resources"),
    *("config", "actions", "parts", "platforms", "links"),
)
_OTHER_KEYS = (
    *("type", "title", "base", "build-base", "bases", "charm-libs", "analysis", "charmhub"),
    *("extensions", "package-repositories", "adopt-info", "license", "version"),
)
_LINK_KEYS = {
    "documentation": "docs",
    "contact": "maintainers",
    "issues": "issues",
    "source": "source",
    "website": "website",
}


@frozen
class Source:
    """A folder that holds a valid charm."""

    folder: Path
    charmcraft: Fields  # empty where there is no charmcraft.yaml
    description: Description  # with what charmcraft.yaml adds to it
    targets: list[Target]
    is_built: bool  # an unpacked archive, which needs nothing more
    meta: CharmMeta


def read_charm(path: Path) -> CharmMeta:
    """What a `.charm` file or a source folder declares. The controller verifies an upload."""
    with reporting_os_errors():
        return read_archive(path, verify=False) if path.is_file() else read_source(path).meta


def read_source(folder: Path) -> Source:
    def read(name: str) -> bytes:
        return read_bytes(folder / name) if (folder / name).is_file() else b""

    _check_is_charm(folder)
    is_built = _is_built(folder)
    project = (
        None
        if is_built
        else load_yaml(read(_CHARMCRAFT), source=_CHARMCRAFT, is_text=is_text_in_charm)
    )
    charmcraft = Fields(project, _CHARMCRAFT)
    _check_project(charmcraft)
    if not charmcraft.raw and not (folder / "metadata.yaml").is_file():
        raise charmcraft.invalid("the file is empty")
    targets = charmcraft_targets(charmcraft, HOST_ARCH)
    description = _with_charmcraft(Description.load(read), charmcraft, targets)
    python = tied_python(built_files(folder)) if is_built else None
    meta = parse_charm(description, python=python)
    return Source(folder, charmcraft, description, targets, is_built, meta)


@contextlib.contextmanager
def reporting_os_errors() -> Iterator[None]:
    """Turn an unreadable file or a full disk into a refusal that names the path."""
    try:
        yield
    except OSError as error:
        where = f"{quoted(error.filename, 300)}: " if error.filename else ""
        raise GrigriError(f"{where}{error.strerror}") from None


def _check_is_charm(folder: Path) -> None:
    shown = quoted(folder, limit=300)
    if not folder.exists():
        raise NotFound(f"no charm was found at {shown}", cure="name a .charm file or a folder")
    if not folder.is_dir():
        raise Invalid(f"{shown} is not a charm's source folder")
    if not any((folder / name).is_file() for name in ("metadata.yaml", _CHARMCRAFT)):
        raise Invalid(f"{shown} is not a charm: it has no metadata.yaml or charmcraft.yaml")


def _is_built(folder: Path) -> bool:
    def has(name: str) -> bool:
        return (folder / name).exists()

    if not (has("metadata.yaml") and has("manifest.yaml") and (has("dispatch") or has("hooks"))):
        return False
    awaits_build = has(_CHARMCRAFT) or (has("src/charm.py") and has("requirements.txt"))
    return not awaits_build or (has("venv") and has("dispatch"))


def _check_project(charmcraft: Fields) -> None:
    charmcraft.check_indent(_SECTIONS, (*_METADATA_KEYS, *_OTHER_KEYS))
    if (kind := charmcraft.text("type", "charm")) != "charm":
        raise charmcraft.invalid(f"its type is {quoted(kind)}, not charm")
    if extensions := charmcraft.texts("extensions"):
        raise Unsupported(
            f"{_CHARMCRAFT}: extension {quoted(extensions[0])} is not supported",
            cure="extensions make Kubernetes charms; use a machine charm",
        )


def _with_charmcraft(files: Description, charmcraft: Fields, targets: list[Target]) -> Description:
    """Where charmcraft.yaml and a file of its own both say a thing, the file wins."""
    platforms = [platform for target in targets for platform in target.platforms]
    return replace(
        files,
        metadata=_metadata(files.metadata, charmcraft),
        manifest=Fields(manifest_of(platforms), _CHARMCRAFT) if platforms else files.manifest,
        config=files.config if files.config.raw else charmcraft.section("config"),
        actions=files.actions if files.actions.raw else charmcraft.section("actions"),
    )


def _metadata(file: Fields, charmcraft: Fields) -> Fields:
    declared = {key: charmcraft.raw[key] for key in _METADATA_KEYS if charmcraft.has(key)}
    if charmcraft.has("title"):
        declared["display-name"] = charmcraft.raw["title"]
    links = charmcraft.section("links")
    for key, name in _LINK_KEYS.items():
        if links.has(key):
            declared[name] = links.texts(key) if key == "contact" else links.raw[key]
    if not declared and (file.raw or not charmcraft.raw):
        return file
    source = f"metadata.yaml with {_CHARMCRAFT}" if file.raw else _CHARMCRAFT
    return Fields(declared | file.raw, source)
