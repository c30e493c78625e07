"""Merging a bundle's documents, by Juju's rules.

Each is first put in today's spelling, so that `series` can override `base`. Text that may name a
file remembers the file that it is relative to; nothing is opened until the merge is done.
"""

from collections.abc import Callable, Iterable
from typing import Any

from grigri.charms.bundles.files import BundleFile
from grigri.charms.fields import Fields
from grigri.domain.errors import quoted

_Document = dict[str, Any]
_MAY_NAME_FILES = ("options", "annotations", "resources")


class Written(str):
    """Text, with the file in which it was written."""

    file: BundleFile


def merge(files: Iterable[BundleFile], warn: Callable[[str], None]) -> _Document:
    documents = []
    for file in files:
        if not (found := file.documents()):
            warn(f"{quoted(file.path, 300)} is empty")
        documents += [_with_current_keys(each, file) for each in found]
    for overlay in documents[1:]:
        _lay_over(documents[0], overlay)
    return documents[0] if documents else {}


def _lay_over(merged: _Document, overlay: _Document) -> None:
    for section in ("applications", "saas"):
        for name, entry in overlay.pop(section).items():
            if entry:
                _merge_entry(merged[section].setdefault(name, {}), entry)
            elif merged[section].pop(name, None) is not None:
                merged["relations"] = [r for r in merged["relations"] if not _names(r, name)]
    merged["relations"] += overlay.pop("relations")
    merged.update({key: value for key, value in overlay.items() if value is not None})


def _merge_entry(entry: _Document, overlay: _Document) -> None:
    if overlay.get("expose") in (False, "false", "False"):
        entry.pop("exposed-endpoints", None)  # Juju would leave those exposed.
    for key, value in overlay.items():
        if value and isinstance(value, dict) and isinstance(entry.get(key), dict):
            entry[key] = {
                name: _offer(entry[key].get(name), item) if key == "offers" else item
                for name, item in (entry[key] | value).items()
                if item is not None or name not in value or key == "options"
            }
        else:
            entry[key] = value


def _offer(earlier: object, later: object) -> object:
    """An overlay may give an offer's acl and keep its endpoints, or the other way round."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    merged = dict(earlier)
    _merge_entry(merged, later)
    return merged


def _names(relation: object, name: str) -> bool:
    return isinstance(relation, list) and any(str(e).partition(":")[0] == name for e in relation)


def _with_current_keys(document: Fields, file: BundleFile) -> _Document:
    if document.has("services") and document.has("applications"):
        raise document.invalid('it has both "services" and "applications"', cure="keep one")
    applications = document.section("services" if document.has("services") else "applications")
    relations = document.raw.get("relations") or []
    if not isinstance(relations, list):
        raise document.invalid("expected a list", "relations", cure="write each like - [web, db]")
    respelled = _renamed(document.raw, "series", "default-base") | {
        "applications": {name: _application(each, file) for name, each in applications.sections()},
        "saas": {name: each.raw for name, each in document.section("saas").sections()},
        "relations": relations,
    }
    if document.has("machines"):
        machines = document.section("machines").sections()
        respelled["machines"] = {n: _machine(each, file) for n, each in machines}
    return respelled


def _application(fields: Fields, file: BundleFile) -> _Document:
    entry = _renamed(_renamed(fields.raw, "series", "base"), "scale", "num_units")
    if "charm" in entry:
        entry["charm"] = _written(entry["charm"], file)
    return _with_file(entry, file)


def _machine(fields: Fields, file: BundleFile) -> _Document:
    return _with_file(_renamed(fields.raw, "series", "base"), file)


def _with_file(entry: _Document, file: BundleFile) -> _Document:
    for key in _MAY_NAME_FILES:
        if isinstance(entry.get(key), dict):
            entry[key] = {name: _written(value, file) for name, value in entry[key].items()}
    return entry


def _renamed(entry: _Document, old: str, new: str) -> _Document:
    """The new spelling wins where both are given."""
    rest = {key: value for key, value in entry.items() if key != old}
    return rest | {new: entry[old]} if old in entry and rest.get(new) is None else rest


def _written(value: object, file: BundleFile) -> object:
    if not isinstance(value, str):
        return value
    text = Written(value)
    text.file = file
    return text
