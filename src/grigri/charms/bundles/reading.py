"""From a bundle's files to a `Bundle`. Every entry that cannot be read is listed at once."""

import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from grigri.charms.bundles.applications import read_annotations, read_application, read_base
from grigri.charms.bundles.files import BUNDLE_FILE, BundleFile
from grigri.charms.bundles.overlays import APPLICATION_KEYS, SECTIONS, merge
from grigri.charms.fields import Fields
from grigri.domain.bundles.bundle import Bundle, BundleMachine
from grigri.domain.bundles.checks import check_size
from grigri.domain.bundles.faults import Faults
from grigri.domain.errors import Invalid, Unsupported, quoted

Warn = Callable[[str], None]

_MACHINE_KEYS = ("base", "constraints", "annotations")
# What the command line calls them.
_MISTAKEN = {"config": "options", "units": "num_units", "bind": "bindings", "placement": "to"}


def read_bundle(path: Path, overlays: Sequence[Path], warn: Warn) -> Bundle:
    return _read([BundleFile.at(each) for each in (path, *overlays)], warn)


def read_sent_bundle(text: str) -> Bundle:
    """It opens no file. Its sender has no way to be warned."""
    return _read([BundleFile(Path(BUNDLE_FILE), sent=text)], lambda _warning: None)


def _read(files: Sequence[BundleFile], warn: Warn) -> Bundle:
    document = Fields(merge(files, warn), "")
    if "kubernetes" in (document.raw.get("bundle"), document.raw.get("default-base")):
        raise Unsupported("it is for Kubernetes, and grigri runs machine charms")
    _check_sections(document, warn)
    faults = Faults()
    applications, machines, saas, relations, default_base = {}, {}, {}, [], ""
    with faults.of():
        default_base = read_base(document, "default-base")
    for name, entry in document.section("applications").raw.items():
        with faults.of("application", name):
            _check_keys(entry or {}, APPLICATION_KEYS, f"application {quoted(name)}", warn)
            applications[name] = read_application(Fields(entry, ""))
    for name, entry in document.section("machines").raw.items():
        with faults.of("machine", name):
            _check_keys(entry, _MACHINE_KEYS, f"machine {quoted(name)}", warn)
            machines[name] = _machine(Fields(entry, ""))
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


def _check_sections(document: Fields, warn: Warn) -> None:
    """Bundles keep anchors and comments under keys of their own, so only near misses count."""
    for key in sorted(document.raw.keys() - SECTIONS):
        if near := _closest_key(key, SECTIONS):
            value = document.raw[key]
            # What holds anchors is a mapping, and stands beside the section that uses them.
            if value and not (isinstance(value, dict) and document.raw.get(near)):
                raise _misspelt(key, near)
            warn(f'the key {quoted(key)} is ignored; did you mean "{near}"?')


def _check_keys(entry: dict[str, Any], known: Sequence[str], owner: str, warn: Warn) -> None:
    for key in sorted(entry.keys() - {*known, "comment"}):
        if (near := _closest_key(key, known) or _MISTAKEN.get(key, "")) in known:
            raise _misspelt(key, near)
        warn(f"{owner}: the key {quoted(key)} is ignored")


def _closest_key(key: str, known: Sequence[str]) -> str:
    return next(iter(difflib.get_close_matches(key[:100].lower(), known, n=1, cutoff=0.75)), "")


def _misspelt(key: str, meant: str) -> Invalid:
    return Invalid(f"unknown key {quoted(key)}", cure=f'write "{meant}", or remove it')


def _machine(fields: Fields) -> BundleMachine:
    base, constraints = read_base(fields, "base"), fields.text("constraints")
    return BundleMachine(base, constraints, read_annotations(fields))


def _relation(number: int, pair: object) -> tuple[str, str]:
    match pair:
        case [str(first), str(second)]:
            return first.strip(), second.strip()
    raise Invalid(f"relation {number} is not two endpoints", cure="write it like [web:db, db]")
