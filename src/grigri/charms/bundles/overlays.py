"""Merging a bundle's documents, by Juju's rules.

Each is first put in today's spelling, so that `series` can override `base`. Text that may name a
file remembers the file that it is relative to; nothing is opened until the merge is done.
"""

from collections.abc import Callable, Sequence
from typing import Any

from grigri.charms.bundles.files import BundleFile
from grigri.charms.fields import Fields
from grigri.charms.yaml_scalars import truth_of
from grigri.domain.bases import parse_base
from grigri.domain.errors import quoted

APPLICATION_MAPPINGS = (
    *("options", "storage", "bindings", "resources", "annotations"),
    *("exposed-endpoints", "offers", "devices"),
)
APPLICATION_KEYS = (
    *("charm", "channel", "revision", "base", "num_units", "to", "constraints", "trust", "expose"),
    *APPLICATION_MAPPINGS,
)
SECTIONS = ("applications", "services", "machines", "relations", "saas", "default-base")

_Document = dict[str, Any]
_MAY_NAME_FILES = ("options", "annotations", "resources")
_ABOUT = ("name", "description", "tags", "bundle", "type", "docs", "issues", "source", "website")


class Written(str):
    """Text, with the file in which it was written and the bundle's own."""

    file: BundleFile
    bundle: BundleFile


def merge(files: Sequence[BundleFile], warn: Callable[[str], None]) -> _Document:
    documents = []
    for file in files:
        found, anchored = file.documents()
        if not found:
            warn(f"{quoted(file.path, 300)} is empty")
        for document in found:
            _check_indent(document, anchored)
        documents += [_with_current_keys(each, (file, files[0])) for each in found]
    for overlay in documents[1:]:
        _lay_over(documents[0], overlay)
    return documents[0] if documents else {}


def _lay_over(merged: _Document, overlay: _Document) -> None:
    for section in ("applications", "saas"):
        for name, entry in overlay.pop(section).items():
            if entry is None:
                merged[section].pop(name, None)
                merged["relations"] = [r for r in merged["relations"] if not _names(r, name)]
            elif merged[section].get(name) is None:
                merged[section][name] = entry
            else:
                _merge_entry(merged[section][name], entry)
    merged["relations"] += overlay.pop("relations")
    merged.update({key: value for key, value in overlay.items() if value not in (None, "")})


def _merge_entry(entry: _Document, overlay: _Document) -> None:
    if truth_of(overlay.get("expose")) is False:
        entry.pop("exposed-endpoints", None)  # Juju would leave those exposed.
    for key, value in overlay.items():
        earlier = entry.get(key) or {}
        if not (isinstance(value, dict) and isinstance(earlier, dict)):
            entry[key] = value
        elif value:
            entry[key] = earlier
            for name, item in value.items():
                if _deletes(key, item):
                    earlier.pop(name, None)
                else:
                    earlier[name] = _offer(earlier.get(name), item) if key == "offers" else item


def _deletes(key: str, item: object) -> bool:
    if key == "exposed-endpoints" and isinstance(item, dict):
        return all(each is None for each in item.values())
    return item is None and key != "annotations"  # An empty annotation removes the model's.


def _offer(earlier: object, later: object) -> object:
    """An offer is replaced whole. One without endpoints, which Juju refuses, adds to the acl."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)) or "endpoints" in later:
        return later
    _merge_entry(earlier, later)
    return earlier


def _names(relation: object, name: str) -> bool:
    return isinstance(relation, list) and any(str(e).partition(":")[0] == name for e in relation)


def _check_indent(document: Fields, anchored: set[str]) -> None:
    """An application, or a key of one, that stands at the top would be ignored."""
    known = (*SECTIONS, *_ABOUT, "series", "variables", "comment")
    document.check_indent(SECTIONS[:-1], known)
    for key, value in document.raw.items():
        keys = {key, *value} if isinstance(value, dict) else {key}
        if key not in (*known, *anchored) and keys.intersection(APPLICATION_KEYS):
            raise document.invalid(
                f'{quoted(key)} is outside "applications"', cure="indent it there, or remove it"
            )


def _with_current_keys(document: Fields, files: tuple[BundleFile, BundleFile]) -> _Document:
    if document.has("services") and document.has("applications"):
        raise document.invalid('it has both "services" and "applications"', cure="keep one")
    applications = document.section("services" if document.has("services") else "applications")
    relations = document.raw.get("relations") or []
    if not isinstance(relations, list):
        raise document.invalid("expected a list", "relations", cure="write each like - [web, db]")
    saas = document.section("saas")
    respelled = _with_base(document, "default-base") | {
        "applications": {
            name: _with_files(_application(each), files) if applications.has(name) else None
            for name, each in applications.sections()
        },
        "saas": {name: each.raw if saas.has(name) else None for name, each in saas.sections()},
        "relations": relations,
    }
    if document.has("machines"):
        machines = document.section("machines").sections()
        respelled["machines"] = {n: _with_files(_machine(each), files) for n, each in machines}
    return respelled


def _application(fields: Fields) -> _Document:
    fields.check_indent(APPLICATION_MAPPINGS, (*APPLICATION_KEYS, "series", "scale", "comment"))
    entry = _with_base(fields, "base")
    if entry.get("scale") and entry.pop("num_units", None):
        raise fields.invalid('it has both "scale" and "num_units"', cure="keep one")
    return _renamed(entry, "scale", "num_units")


def _machine(fields: Fields) -> _Document:
    fields.check_indent(("annotations",), ("base", "series", "constraints", "comment"))
    return _with_base(fields, "base")


def _with_files(entry: _Document, files: tuple[BundleFile, BundleFile]) -> _Document:
    if "charm" in entry:
        entry["charm"] = _written(entry["charm"], files)
    for key in _MAY_NAME_FILES:
        if isinstance(entry.get(key), dict):
            entry[key] = {name: _written(value, files) for name, value in entry[key].items()}
    return entry


def _with_base(fields: Fields, key: str) -> _Document:
    series, base = fields.raw.get("series"), fields.raw.get(key)
    if series and base and parse_base(fields.text(key)).series not in (None, fields.text("series")):
        raise fields.invalid(
            f"its series {quoted(series)} is not its {key} {quoted(base)}", cure="keep one"
        )
    return _renamed(fields.raw, "series", key)


def _renamed(entry: _Document, old: str, new: str) -> _Document:
    """The new spelling wins where both are given."""
    rest = {key: value for key, value in entry.items() if key != old}
    return rest | {new: entry[old]} if old in entry and rest.get(new) in (None, "") else rest


def _written(value: object, files: tuple[BundleFile, BundleFile]) -> object:
    if not isinstance(value, str):
        return value
    text = Written(value)
    text.file, text.bundle = files
    return text
