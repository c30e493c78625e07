"""Reading and changing an application's config."""

from collections.abc import Mapping

from grigri.domain.charm import ConfigValue, Option
from grigri.domain.config import parse_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.wire.applications import GetConfig, SetConfig
from grigri.wire.requests import Document, Outcome

_TRUST = Option("boolean", False, "Does this application have access to trusted credentials")


@route(access="read", writes=False)
def get_config(model: ModelScope, request: GetConfig) -> Document:
    application = model.application(request.application)
    meta = model.meta(application)
    trust = _described({"trust": _TRUST}, {"trust": application.trust})["trust"]
    return {
        "application": application.name,
        "application-config": {"trust": trust | {"type": "bool"}},  # Juju's word, only here
        "charm": meta.name,
        "settings": _described(meta.options, application.settings),
    }


def _described(options: Mapping[str, Option], given: Mapping[str, ConfigValue]) -> Document:
    settings = {}
    for name, option in sorted(options.items()):
        value = given.get(name, option.default)
        source = "unset" if value is None else "default" if value == option.default else "user"
        entry = {
            "default": option.default,
            "description": option.description,
            "source": source,
            "type": option.type,
            "value": value,
        }
        settings[name] = {key: item for key, item in entry.items() if item is not None}
    return settings


@route(access="write", writes=True)
def set_config(model: ModelScope, request: SetConfig) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"configure {quoted(application.name)}"):
        if both := sorted(request.values.keys() & request.reset):
            raise Invalid(f"{quoted(both[0])} is both set and reset")
        given = request.values | dict.fromkeys(request.reset)
        options = model.meta(application).options
        changes = parse_settings({"trust": _TRUST} | options, given)
    trust = application.trust
    if "trust" not in options:
        trust = bool(changes.pop("trust", trust))
    merged = application.settings | changes
    settings = {key: value for key, value in merged.items() if value is not None}
    if (settings, trust) != (application.settings, application.trust):
        model.update(application, settings=settings, trust=trust)
        model.wake_application(application.name)
    return model.outcome()
