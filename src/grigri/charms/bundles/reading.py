"""From a bundle's files to a `Bundle`. Every entry that cannot be read is listed at once."""

import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from grigri.charms.bundles.applications import APPLICATION_KEYS, read_application, read_base
from grigri.charms.bundles.files import BUNDLE_FILE, BundleFile
from grigri.charms.bundles.overlays import merge
from grigri.charms.fields import Fields
from grigri.domain.bundles.bundle import Bundle, BundleMachine
from grigri.domain.bundles.checks import check_size
from grigri.domain.bundles.faults import Faults
from grigri.domain.errors import Invalid, Unsupported, quoted

Warn = Callable[[str], None]

_SECTIONS = ("applications", "services", "machines", "relations", "saas", "default-base")
_MACHINE_KEYS = ("base", "constraints", "annotations")


def read_bundle(path: Path, overlays: Sequence[Path], warn: Warn) -> Bundle:
    return _read([BundleFile.at(path), *map(BundleFile, overlays)], warn)


def read_sent_bundle(text: str) -> Bundle:
    """It opens no file. Its sender has no way to be warned."""
    return _read([BundleFile(Path(BUNDLE_FILE), sent=text)], lambda _warning: None)


def _read(files: Sequence[BundleFile], warn: Warn) -> Bundle:
    document = Fields(merge(files, warn), "")
    if "kubernetes" in (document.raw.get("bundle"), document.raw.get("default-base")):
        raise Unsupported("it is for Kubernetes, and grigri runs machine charms")
    _warn_of_misspelt_sections(document, warn)
    faults = Faults()
    applications, machines, saas, relations, default_base = {}, {}, {}, [], ""
    with faults.of():
        default_base = read_base(document, "default-base")
    for name, entry in document.section("applications").raw.items():
        with faults.of("application", name):
            _warn_of_unknown(entry, APPLICATION_KEYS, f"application {quoted(name)}", warn)
            applications[name] = read_application(Fields(entry, ""))
    for name, entry in document.section("machines").raw.items():
        with faults.of("machine", name):
            _warn_of_unknown(entry, _MACHINE_KEYS, f"machine {quoted(name)}", warn)
            machines[name] = _machine(Fields(entry, ""), warn)
    for name, fields in document.section("saas").sections():
        with faults.of():
            saas[name] = fields.required_text("url")
    for number, pair in enumerate(document.raw.get("relations", ()), 1):
        with faults.of():
            relations.append(_relation(number, pair))
    faults.refuse_if_any()
    bundle = Bundle(applications, machines, tuple(relations), saas, default_base)
    check_size(bundle)
    return bundle


def _warn_of_misspelt_sections(document: Fields, warn: Warn) -> None:
    """Bundles keep anchors and comments under keys of their own, so only near misses are named."""
    for key in sorted(document.raw.keys() - _SECTIONS):
        if near := difflib.get_close_matches(key[:100].lower(), _SECTIONS, n=1, cutoff=0.8):
            warn(f'the key {quoted(key)} is ignored; did you mean "{near[0]}"?')


def _warn_of_unknown(entry: dict[str, Any], known: Sequence[str], owner: str, warn: Warn) -> None:
    for key in sorted(entry.keys() - {*known, "comment"}):
        near = difflib.get_close_matches(key[:100].lower(), known, n=1)
        cure = f'; did you mean "{near[0]}"?' if near else ""
        warn(f"{owner}: the key {quoted(key)} is ignored{cure}")


def _machine(fields: Fields, warn: Warn) -> BundleMachine:
    if fields.raw.get("annotations"):
        warn("the annotations of machines are not kept")
    return BundleMachine(read_base(fields, "base"), fields.text("constraints"))


def _relation(number: int, pair: object) -> tuple[str, str]:
    match pair:
        case [str(first), str(second)]:
            return first.strip(), second.strip()
    raise Invalid(f"relation {number} is not two endpoints", cure="write it like [web:db, db]")
