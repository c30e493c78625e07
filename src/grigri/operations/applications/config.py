"""Reading and changing an application's config."""

from collections.abc import Iterator

from grigri.domain.charm import Option
from grigri.domain.config import parse_settings
from grigri.domain.errors import Invalid, failing_to, quoted
from grigri.operations.applications.revisions import carry_settings_back
from grigri.operations.dry_run.formatters import formatter, setting_changes
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.references import check_references
from grigri.store.records.applications import Application
from grigri.store.records.charms import Charm
from grigri.wire.applications import ApplicationConfig, ConfigSetting, SetConfig, ShowConfig
from grigri.wire.requests import Outcome

_TRUST = Option("boolean", False, "Does this application have access to trusted credentials")


@route(access="read", writes=False)
def show_config(model: ModelScope, request: ShowConfig) -> ApplicationConfig:
    application = model.application(request.application)
    meta, trust = model.meta(application), ConfigSetting(_TRUST, application.trust)
    settings = {
        name: ConfigSetting(option, application.settings.get(name, option.default))
        for name, option in sorted(meta.options.items())
    }
    return ApplicationConfig(application.name, meta.name, trust, settings)


@route(access="write", writes=True)
def set_config(model: ModelScope, request: SetConfig) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"configure {quoted(application.name)}"):
        if both := sorted(request.values.keys() & request.reset):
            raise Invalid(f"{quoted(both[0])} is both set and reset")
        given = request.values | dict.fromkeys(request.reset)
        options = model.meta(application).options
        changes = parse_settings({"trust": _TRUST} | options, given)
        changed = {key: new for key, new in changes.items() if application.settings.get(key) != new}
        check_references(model, application, changed)
    trust = application.trust if request.trust is None else request.trust
    if "trust" not in options:
        trust = bool(changes.pop("trust", trust))
    carry_settings_back(model, application, changes)
    merged = application.settings | changes
    settings = {key: value for key, value in merged.items() if value is not None}
    if (settings, trust) != (application.settings, application.trust):
        model.update(application, settings=settings, trust=trust)
        model.wake_application(application.name)
    return model.outcome()


@formatter(Application, "settings")
def format_settings(model: ModelScope, old: Application | None, new: Application) -> Iterator[str]:
    """A refresh may change a default too, so the old value is by the old charm's."""
    options, before = model.meta(new).options, old.settings if old else {}
    left = model.get(Charm, old.charm) if old and old.charm != new.charm else None
    old_options = left.meta.options if left else options
    keys = {*before, *new.settings}
    return setting_changes(
        new.name,
        {key: old_options[key].default for key in keys & old_options.keys()} | before,
        {key: options[key].default for key in keys & options.keys()} | new.settings,
    )
