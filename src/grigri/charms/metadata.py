"""The files in which a charm describes itself, parsed into a CharmMeta by Juju's rules.

Archives and source folders both come through here, so they are held to the same rules.
"""

import re
from collections.abc import Callable
from typing import Any, get_args

from grigri import JUJU_VERSION
from grigri.charms.documents import decode_text, load_yaml
from grigri.charms.fields import Fields
from grigri.charms.needs import parse_resource, parse_storage
from grigri.charms.platforms import Platform, manifest_platforms, series_platforms
from grigri.domain.assumes import check_assumes, kubernetes_refusal
from grigri.domain.charm import Action, CharmMeta, Endpoint, Option, OptionType, Role, Scope
from grigri.domain.config import coerce_option
from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen
from grigri.domain.names import is_application

_ROLES: dict[str, Role] = {"provides": "provider", "requires": "requirer", "peers": "peer"}
_SECTIONS = (*_ROLES, "extra-bindings", "storage", "resources")
_OTHER_KEYS = (
    *("name", "display-name", "summary", "description", "maintainer", "maintainers", "license"),
    *("docs", "issues", "source", "website", "tags", "categories", "terms", "format", "revision"),
    *("version", "series", "bases", "platforms", "assumes", "min-juju-version", "subordinate"),
    *("charm-user", "devices", "containers", "deployment", "payloads"),
)
_ENDPOINT_NAME = r"[a-zA-Z][a-zA-Z0-9_-]{0,127}"
_ACTION_KEYS = (
    *("description", "title", "type", "properties", "required", "additionalProperties"),
    *("parallel", "execution-group", "examples"),
)
_TEXT_KEYS = ("summary", "description", "title", "min-juju-version", "range", "minimum-size")
_ACTION_NAME = r"[a-z0-9](?:[a-z0-9-]{0,126}[a-z0-9])?"


@frozen
class Description:
    """A charm's descriptive files: loaded, but not yet checked."""

    metadata: Fields
    manifest: Fields
    config: Fields
    actions: Fields
    lxd_profile: Fields
    revision: str
    version: str

    @classmethod
    def load(cls, read: Callable[[str], bytes]) -> "Description":
        """`read` gives a file's content by its name, or nothing if the charm has no such file."""

        def document(name: str) -> Fields:
            is_text = (lambda _: True) if name == "lxd-profile.yaml" else is_text_in_charm
            return Fields(load_yaml(read(name), source=name, is_text=is_text), name)

        return cls(
            metadata=document("metadata.yaml"),
            manifest=document("manifest.yaml"),
            config=document("config.yaml"),
            actions=document("actions.yaml"),
            lxd_profile=document("lxd-profile.yaml"),
            revision=decode_text(read("revision"), source="revision").strip(),
            version=decode_text(read("version"), source="version").strip(),
        )

    @property
    def platforms(self) -> list[Platform]:
        """Where it runs: by its manifest or, in an older charm, by its series."""
        return manifest_platforms(self.manifest) or series_platforms(self.metadata)


def is_text_in_charm(keys: tuple[str, ...]) -> bool:
    """Whether it is a text field in which an unquoted number is taken. The others refuse one."""
    if {"default", "enum"}.intersection(keys[2:]):  # An action's parameter may be any object.
        return False
    return "build-environment" in keys or any(key in _TEXT_KEYS for key in keys[-1:])


def parse_charm(description: Description, *, python: str | None = None) -> CharmMeta:
    metadata = description.metadata
    metadata.check_indent(_SECTIONS, _OTHER_KEYS)
    description.lxd_profile.check_indent(("config", "devices"), ("name", "description", "used_by"))
    description.actions.check_indent(description.actions.raw.keys() - {"description", "params"})
    name = _name(metadata)
    _check_supported(metadata)
    platforms = description.platforms
    endpoints = _endpoints(metadata, name)
    return CharmMeta(
        name=name,
        summary=metadata.prose("summary"),
        description=metadata.prose("description"),
        subordinate=_is_subordinate(metadata, endpoints),
        bases=tuple(dict.fromkeys(platform.base for platform in platforms)),
        architectures=_architectures(platforms),
        python=python,
        endpoints=endpoints,
        extra_bindings=_extra_bindings(metadata, endpoints),
        options=_options(description.config),
        actions={key: _action(key, spec, name) for key, spec in description.actions.sections()},
        storage={key: parse_storage(spec) for key, spec in metadata.section("storage").sections()},
        resources={
            key: parse_resource(spec) for key, spec in metadata.section("resources").sections()
        },
        lxd_profile=description.lxd_profile.raw or None,
        revision=_revision(description.revision),
        version=description.version.partition("\n")[0].removeprefix("revision-id: ")[:256],
    )


def _name(metadata: Fields) -> str:
    name = metadata.required_text("name")
    if not is_application(name):
        raise metadata.invalid(
            f"invalid charm name {quoted(name)}",
            cure="use lowercase letters, digits and hyphens, and start with a letter",
        )
    return name


def _check_supported(metadata: Fields) -> None:
    for key in ("containers", "deployment"):
        if metadata.raw.get(key):
            raise kubernetes_refusal(f"it declares {key}")
    if "kubernetes" in metadata.texts("series"):
        raise kubernetes_refusal("its series is kubernetes")
    if metadata.has("assumes"):
        check_assumes(metadata.raw["assumes"], JUJU_VERSION)
    if oldest := metadata.prose("min-juju-version"):
        check_assumes([f"juju >= {oldest}"], JUJU_VERSION)


def _architectures(platforms: list[Platform]) -> tuple[str, ...]:
    if not all(platform.architectures for platform in platforms):
        return ()
    return tuple(dict.fromkeys(arch for each in platforms for arch in each.architectures))


def _endpoints(metadata: Fields, charm: str) -> dict[str, Endpoint]:
    endpoints: dict[str, Endpoint] = {}
    for key, role in _ROLES.items():
        section = metadata.section(key)
        for name in section.raw:
            if not re.fullmatch(_ENDPOINT_NAME, name):
                raise section.invalid(f"invalid endpoint name {quoted(name)}")
            if name in endpoints:
                raise section.invalid(f"endpoint {quoted(name)} is declared twice")
            endpoints[name] = _endpoint(section, name, role)
            if reserved := _reserved_word(endpoints[name], charm):
                raise section.invalid(f"{quoted(reserved)} is a reserved name", name)
    return endpoints


def _endpoint(section: Fields, name: str, role: Role) -> Endpoint:
    if isinstance(section.raw[name], str):
        return Endpoint(name, role, section.required_text(name))
    spec = section.section(name)
    return Endpoint(
        name,
        role,
        interface=spec.required_text("interface"),
        scope=spec.choice("scope", get_args(Scope), "global"),
        limit=spec.count("limit") or None,
        optional=spec.flag("optional"),
    )


def _reserved_word(endpoint: Endpoint, charm: str) -> str | None:
    """Any charm may require juju-info, and name a container-scoped endpoint after it."""
    words = [endpoint.name, endpoint.interface]
    if endpoint.role == "requirer":
        words = [] if endpoint.scope == "container" else [endpoint.name]
    return next((word for word in words if _is_reserved(word, charm)), None)


def _is_reserved(word: str, charm: str) -> bool:
    return word.partition("-")[0] == "juju" and not charm.startswith("juju-")


def _is_subordinate(metadata: Fields, endpoints: dict[str, Endpoint]) -> bool:
    if not metadata.flag("subordinate"):
        return False
    if not any(
        each.role == "requirer" and each.scope == "container" for each in endpoints.values()
    ):
        raise metadata.invalid("a subordinate charm must require an endpoint with scope: container")
    return True


def _extra_bindings(metadata: Fields, endpoints: dict[str, Endpoint]) -> tuple[str, ...]:
    bindings = metadata.section("extra-bindings")
    for name in bindings.raw:
        if name in endpoints:
            raise bindings.invalid(f"{quoted(name)} is also the name of an endpoint")
    return tuple(bindings.raw)


def _options(config: Fields) -> dict[str, Option]:
    if config.raw and "options" not in config.raw:
        raise config.invalid("options is missing", cure="put the options under an options: key")
    config.check_indent(("options",))
    return {name: _option(name, spec) for name, spec in config.section("options").sections()}


def _option(name: str, spec: Fields) -> Option:
    kind: OptionType = spec.choice("type", get_args(OptionType), "string")
    default = spec.raw.get("default")
    if default is not None:
        try:
            default = coerce_option(name, Option(kind), default)
        except Invalid as error:
            raise spec.invalid(error.cause, "default", cure=error.cure) from None
    return Option(kind, default, spec.prose("description"))


def _action(name: str, spec: Fields, charm: str) -> Action:
    if not re.fullmatch(_ACTION_NAME, name):
        raise spec.invalid("invalid action name", cure="use lowercase letters, digits and hyphens")
    if _is_reserved(name, charm):
        raise spec.invalid(f"{quoted(name)} is a reserved name")
    spec.check_indent(("params",), _ACTION_KEYS)
    description = spec.prose("description", "No description")
    own_keys = ("params", "parallel", "execution-group")
    schema = {
        "type": "object",
        "title": name,
        **{key: value for key, value in spec.raw.items() if key not in own_keys},
        "description": description,
        "properties": {key: param.raw for key, param in spec.section("params").sections()},
    }
    spec.texts("required")
    if _has_reference(schema):
        raise spec.invalid("$ref and $schema are not allowed in an action")
    return Action(description, schema, spec.flag("parallel"), spec.text("execution-group"))


def _has_reference(schema: Any) -> bool:
    if isinstance(schema, dict):
        return "$ref" in schema or "$schema" in schema or _has_reference(list(schema.values()))
    return isinstance(schema, list) and any(map(_has_reference, schema))


def _revision(text: str) -> int | None:
    if not text:
        return None
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise Invalid(f"revision: expected a whole number, got {quoted(text, limit=40)}")
    return int(text)
