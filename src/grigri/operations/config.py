"""Reading and changing an application's config."""

from grigri.domain.config import parse_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.operations.scope import ModelScope
from grigri.wire.applications import GetConfig, SetConfig
from grigri.wire.requests import Document, Outcome


def get_config(model: ModelScope, request: GetConfig) -> Document:
    application = model.application(request.application)
    meta = model.meta(application)
    settings = {}
    for name, option in sorted(meta.options.items()):
        value = application.settings.get(name, option.default)
        source = "unset" if value is None else "default" if value == option.default else "user"
        entry = {
            "default": option.default,
            "description": option.description,
            "source": source,
            "type": option.type,
            "value": value,
        }
        settings[name] = {key: item for key, item in entry.items() if item is not None}
    return {
        "application": application.name,
        "application-config": {},
        "charm": meta.name,
        "settings": settings,
    }


def set_config(model: ModelScope, request: SetConfig) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"configure {quoted(application.name)}"):
        if both := sorted(request.values.keys() & request.reset):
            raise Invalid(f"{quoted(both[0])} is both set and reset")
        given = request.values | dict.fromkeys(request.reset)
        changes = parse_settings(model.meta(application).options, given)
    merged = application.settings | changes
    settings = {key: value for key, value in merged.items() if value is not None}
    if settings != application.settings:
        model.update(application, settings=settings)
        model.wake_application(application.name)
    return model.outcome()
