"""One application's entry in a merged bundle, with the files that it includes read in."""

import base64
from typing import Any

from grigri.charms.bundles.overlays import Written
from grigri.charms.documents import exact_text
from grigri.charms.fields import Fields
from grigri.charms.yaml_scalars import truth_of
from grigri.domain.bases import base_of_series, parse_base
from grigri.domain.bundles.bundle import EVERYONE, BundleApplication, held_digest
from grigri.domain.errors import Invalid, Unsupported, quoted
from grigri.domain.network import Exposure

_NO_REVISION = "-1"  # as Juju exports it


def read_application(fields: Fields) -> BundleApplication:
    if fields.raw.get("devices"):
        raise Unsupported("devices are for Kubernetes", cure="remove them")
    _refuse_other_keys(fields.section("exposed-endpoints"), "expose-to-cidrs", "expose-to-spaces")
    _refuse_other_keys(fields.section("offers"), "endpoints", "acl")
    fields = _with_trust_moved(fields)
    offers = dict(fields.section("offers").sections())
    has_revision = fields.has("revision") and str(fields.raw["revision"]) != _NO_REVISION
    resources = _scalars(fields, "resources")
    return BundleApplication(
        charm=_charm(fields),
        channel=fields.text("channel"),
        revision=fields.count("revision") if has_revision else None,
        base=read_base(fields, "base"),
        num_units=fields.count("num_units"),
        to=_placements(fields),
        options={key: _included(value) for key, value in fields.section("options").raw.items()},
        constraints=fields.text("constraints"),
        storage=_scalars(fields, "storage"),
        bindings=_scalars(fields, "bindings"),
        resources={key: _resource(v) for key, v in resources.items() if v != _NO_REVISION},
        annotations=read_annotations(fields),
        trust=fields.flag("trust"),
        exposed=_exposed(fields),
        offers={name: tuple(each.texts("endpoints")) for name, each in offers.items()},
        acls={name: acl for name, each in offers.items() if (acl := _scalars(each, "acl"))},
        cleared=_cleared(fields),
    )


def _with_trust_moved(fields: Fields) -> Fields:
    """Juju also takes `trust` among the options."""
    options = dict(fields.section("options").raw)
    if (trust := truth_of(options.pop("trust", None))) is None:
        return fields
    return fields.holding(fields.raw | {"options": options, "trust": trust or fields.flag("trust")})


def _cleared(fields: Fields) -> tuple[str, ...]:
    given = {"expose" if key == "exposed-endpoints" else key for key in fields.raw}
    values = {
        "constraints": fields.text("constraints").strip(),
        "expose": _exposed(fields),
        "trust": fields.flag("trust"),
    }
    return tuple(key for key, value in values.items() if key in given and not value)


def _refuse_other_keys(section: Fields, *known: str) -> None:
    """Access that a key was meant to narrow must not stay wide because it was misspelt."""
    for _, entry in section.sections():
        if unknown := sorted(entry.raw.keys() - known):
            raise entry.invalid(f"unknown key {quoted(unknown[0])}", cure=f"use {', '.join(known)}")


def read_annotations(fields: Fields) -> dict[str, str]:
    given = {key: _included(value) for key, value in _scalars(fields, "annotations").items()}
    return dict.fromkeys(fields.section("annotations").raw, "") | given


def read_base(fields: Fields, key: str) -> str:
    if not (text := fields.text(key)):
        return ""
    return str(base_of_series(text) if text.isalnum() else parse_base(text))


def _charm(fields: Fields) -> str:
    text = fields.raw.get("charm")
    if not text or not isinstance(text, Written):
        raise Invalid("it names no charm", cure='give it a line like "charm: ./web"')
    is_path = text.startswith((".", "/", "~/", "local:")) or text.endswith(".charm")
    if is_path and not (held_digest(text) or text.file.is_upload(text)):
        return str(text.file.locate(text.removeprefix("local:")))
    return str(text)


def _placements(fields: Fields) -> tuple[str, ...]:
    value = fields.raw.get("to")
    items = [] if value is None else value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise fields.invalid("expected a list of placements", "to", cure="write it like [lxd:0]")
    return tuple(str(item).strip() for item in items)


def _scalars(fields: Fields, key: str) -> dict[str, Any]:
    """The entries that have a value, each as text."""
    section = fields.section(key)
    for name, value in section.raw.items():
        if isinstance(value, dict | list):
            raise section.invalid("expected text", name)
    return {
        name: value if isinstance(value, str) else str(value).lower()
        for name, value in section.raw.items()
        if value is not None
    }


def _included(value: object) -> Any:
    """The content that a value's `include-…://` names, or else the value."""
    if not isinstance(value, Written):
        return value
    scheme, _, name = value.partition("://")
    if scheme == "include-base64":
        return base64.b64encode(value.file.read(name)).decode()
    if scheme != "include-file":
        return str(value)
    return exact_text(value.file.read(name), source=quoted(name))


def _resource(value: str) -> str:
    if value.isdecimal() or held_digest(value):
        return str(value)
    if not isinstance(value, Written):
        raise Invalid(
            f"the resource {quoted(value)} is no revision", cure="quote it if it is a path"
        )
    if value.file.is_upload(value):
        return str(value)
    path = value.file.locate(value)
    if value.bundle.is_archive:
        return str(path)
    # Juju looks beside the bundle, even for an overlay's resource.
    other = value.bundle.locate(value)
    if other != path and other.exists() and path.exists():
        raise Invalid(
            f"the resource {quoted(value)} is beside both the overlay and the bundle",
            cure="give its full path",
        )
    return str(other if other.exists() else path)


def _exposed(fields: Fields) -> dict[str, Exposure]:
    endpoints = {
        name: Exposure(tuple(each.texts("expose-to-cidrs")), tuple(each.texts("expose-to-spaces")))
        for name, each in fields.section("exposed-endpoints").sections()
    }
    if fields.flag("expose") and endpoints:
        raise Invalid('it has both "expose: true" and "exposed-endpoints"', cure="keep one")
    if fields.flag("expose"):
        return {"": EVERYONE}
    return {name: EVERYONE if each == Exposure() else each for name, each in endpoints.items()}
