"""Get, set and reset the settings of models and controllers, in one request."""

import re
from collections.abc import Callable, Iterator

from grigri.cli.changes import submit
from grigri.cli.command import (
    CONTROLLER,
    DRY_RUN,
    Arguments,
    Command,
    output_flags,
)
from grigri.cli.commands.config import CONFIG_FLAGS, as_text, find_setting, read_change, show_value
from grigri.cli.flags.settings import (
    Settings,
    read_model_settings_file,
    read_settings_file,
)
from grigri.cli.output import show, wants_color
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.config.files import is_owner
from grigri.domain.bases import parse_base
from grigri.domain.controller_config import LISTENING, parse_listening
from grigri.domain.controller_config import READ_ONLY as READ_ONLY_IN_CONTROLLER
from grigri.domain.errors import Misuse, failing_to, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.model_config import DEFAULTS, READ_ONLY
from grigri.domain.resource_tags import parse_resource_tags
from grigri.domain.variables import defaults_from_environment
from grigri.wire.models import (
    GetControllerConfig,
    GetModelConfig,
    GetModelDefaults,
    SetControllerConfig,
    SetModelConfig,
    SetModelDefaults,
    Setting,
)

_LEVELS = {"default", "controller", "regions"}


@Command(
    "[<key>[=<value>]...]",
    *CONFIG_FLAGS,
    *output_flags("tabular", "json", "yaml"),
    switch("ignore-read-only-fields", "Skip the keys of a file that cannot be changed"),
    DRY_RUN,
)
def model_config(args: Arguments) -> None:
    """Show, set or reset the model's settings.

    Examples:
        grigri model-config
        grigri model-config update-status-hook-interval=1m
        grigri model-config --file cloudinit.yaml
        grigri model-config --reset automatically-retry-hooks
    """
    change = _model_change(args, lambda path: _read_model_file(path, args))
    with Client.for_model(args.model) as client:
        if change:
            submit(args, client, SetModelConfig(*change))
            return
        settings = dict(sorted(_in_force(client.call(GetModelConfig())).items()))
    if args.words:
        settings["default-series"] = _as_series(settings["default-base"])
        settings = {args.words[0]: find_setting(settings, args.words[0], "model-config")}
        if args.format == "tabular":
            show_value(args, settings[args.words[0]].value, plain_format="tabular")
            return
    # Juju's JSON has these two keys in capitals, and its clients depend on that.
    value, source = ("Value", "Source") if args.format == "json" else ("value", "source")
    rows = [(key, s.source, _model_cell(key, s.value)) for key, s in settings.items()]
    document = {key: {value: each.value, source: each.source} for key, each in settings.items()}
    if tags := document.get("resource-tags"):
        tags[value] = parse_resource_tags(tags[value])
    headers = ("Attribute", "From", "Value")
    show(args, document, lambda: table(headers, rows, color=wants_color(args)))


@Command(
    "[<cloud>/<region>] [<key>[=<value>]...]",
    CONTROLLER,
    *CONFIG_FLAGS[1:],
    *output_flags("tabular", "json", "yaml"),
    Flag("cloud", "The controller's cloud that the settings are for", default=""),
    Flag("region", "Only for models in this region: [<cloud>/]<region>", default=""),
    switch("ignore-read-only-fields", "Skip the keys of a file that cannot be changed"),
    alias="model-default",
)
def model_defaults(args: Arguments) -> None:
    """Show, set or reset the settings that new models start with.

    Settings with no cloud hold on all the controller's clouds. A file may be this command's
    own YAML or JSON, of which the values for the controller, or for the region given, are set.

    Examples:
        grigri model-defaults http-proxy=http://proxy.example.com:3128
        grigri model-defaults --file cloudinit.yaml
    """
    cloud, region = _cloud_and_region(args)
    change = _model_change(args, lambda path: _read_defaults_file(path, args, region))
    with Client.for_controller(args.controller) as client:
        if change:
            terminal.report(client.call(SetModelDefaults(*change, region, cloud)))
            return
        defaults = client.call(GetModelDefaults(cloud, region))
    if args.words:
        defaults = {args.words[0]: find_setting(defaults, args.words[0], "model-defaults")}
    rows, document = [], {}
    for key, entry in defaults.items():
        levels = {"default": entry.built_in, "controller": entry.controller}
        regions = entry.regions.items()
        rows.append((key, *("-" if v is None else _model_cell(key, v) for v in levels.values())))
        rows += [(f"{key} in {name}", _model_cell(key, value), "-") for name, value in regions]
        document[key] = {level: value for level, value in levels.items() if value is not None}
        if regions:
            document[key]["regions"] = [{"name": n, "value": v} for n, v in regions]
    headers = ("Attribute", "Default", "Controller")
    show(args, document, lambda: table(headers, rows, color=wants_color(args)))


@Command(
    "[<key>[=<value>]...]",
    CONTROLLER,
    *CONFIG_FLAGS[1:],
    *output_flags("tabular", "json", "yaml"),
    switch("ignore-read-only-fields", "Skip the keys of a file that cannot be changed"),
)
def controller_config(args: Arguments) -> None:
    """Show, set or reset the controller's settings.

    A change needs no restart, except one of api-address or api-port. Those two can be changed only
    for a controller on this host, which is restarted while its machines keep running.

    Examples:
        grigri controller-config
        grigri controller-config model-logs-size=100M
        grigri controller-config --file saved.yaml --ignore-read-only-fields
    """

    def read_file(path: str) -> Settings:
        skipped = READ_ONLY_IN_CONTROLLER if args.ignore_read_only_fields else ()
        return {k: v for k, v in read_settings_file(path).items() if k not in skipped}

    change = read_change(args, args.words, read_file, False)
    with Client.for_controller(args.controller) as client:
        if change and _is_own(client) and LISTENING.keys() & {*change[0], *change[1]}:
            _change_listening(client, dict.fromkeys(change[1]) | change[0])
            return
        if change:
            terminal.report(client.call(SetControllerConfig(*change)))
            return
        settings = dict(sorted(client.call(GetControllerConfig()).items()))
    if args.words:
        value = find_setting(settings, args.words[0], "controller-config")
        show_value(args, value, plain_format="tabular")
        return
    rows = [(key, _cell(value)) for key, value in settings.items()]
    show(args, settings, lambda: table(("Attribute", "Value"), rows, color=wants_color(args)))


def _is_own(client: Client) -> bool:
    return client.is_on_this_host and is_owner(client.files.account(client.controller))


def _change_listening(client: Client, values: Settings) -> None:
    from grigri.hosting.subcommands import Listening
    from grigri.installer.listening import change_listening

    if others := sorted(values.keys() - LISTENING.keys()):
        raise Misuse(
            f"cannot change {quoted(others[0])} together with api-address or api-port",
            cure="use two commands, or skip those two in a file with --ignore-read-only-fields",
        )
    wanted = Listening(*parse_listening(values))
    with failing_to(f"set {' and '.join(sorted(values))}"):
        endpoints = change_listening(client.files, client.controller, wanted)
    terminal.note(f"The controller's endpoint is {endpoints[0]}; give that to its other clients")


def _in_force(settings: dict[str, Setting]) -> dict[str, Setting]:
    """With the defaults that this command's environment replaces."""
    return settings | {
        key: Setting(value, "default")
        for key, value in _replaced_defaults().items()
        if key in settings and settings[key].source == "default"
    }


def _replaced_defaults() -> Settings:
    replaced = defaults_from_environment().items()
    return {key: True if isinstance(DEFAULTS[key], bool) else text for key, text in replaced}


def _as_series(base: Setting) -> Setting:
    return Setting((base.value and parse_base(base.value).series) or "", base.source)


def _model_cell(key: str, value: object) -> str:
    if key == "cloudinit-userdata" and value:  # It is long, and may hold secrets.
        return f"<value set, see {terminal.program} model-config {key}>"
    return _cell(value)


def _cloud_and_region(args: Arguments) -> tuple[str, str]:
    """Takes a first word like CLOUD/REGION off the words."""
    place = args.region
    if args.words and re.fullmatch(r"[\w.-]+/[\w-]+", args.words[0]):
        if place:
            raise Misuse("the region is given twice", cure="leave out --region")
        place, *args.words = args.words
    cloud, _, region = place.rpartition("/")
    if cloud and args.cloud not in ("", cloud):
        raise Misuse(f"both {quoted(args.cloud)} and {quoted(cloud)} are given as the cloud")
    return cloud or args.cloud, region


def _read_defaults_file(path: str, args: Arguments, region: str) -> Settings:
    """Plain settings, or what `model-defaults` or `model-config` printed."""
    settings: Settings = {}
    left_out: set[str] = set()
    for key, entry in _read_model_file(path, args).items():
        if not (isinstance(entry, dict) and entry and entry.keys() <= _LEVELS):
            settings[key] = entry
            continue
        values = dict(_by_region(entry.get("regions")))
        left_out |= values.keys()
        if "controller" in entry:
            values[""] = entry["controller"]
        if region in values:
            settings[key] = values[region]
    for name in sorted(left_out) if not region else ():
        terminal.warn(f"the file's values for the region {quoted(name)} are set only with --region")
    return settings


def _by_region(listed: object) -> Iterator[tuple[str, object]]:
    for each in listed if isinstance(listed, list) else ():
        match each:
            case {"name": str(name), "value": value}:
                yield name, value


def _model_change(
    args: Arguments, read_file: Callable[[str], Settings]
) -> tuple[Settings, tuple[str, ...]] | None:
    """As `read_change`. A word that names a YAML file means --file, as it did in Juju 2."""
    files = [w for w in args.words if "=" not in w and w.endswith((".yaml", ".yml"))]
    args.words = [word for word in args.words if word not in files]
    vars(args)["file"] = [*args.file, *files]
    return read_change(args, args.words, read_file, False)


def _cell(value: object) -> str:
    return abridged(as_text(value)) or '""'


def _read_model_file(path: str, args: Arguments) -> Settings:
    """Plain settings, or what `model-config` printed as YAML or JSON."""
    return {
        key: _without_source(key, value)
        for key, value in read_model_settings_file(path).items()
        if not (args.ignore_read_only_fields and key in READ_ONLY)
    }


def _without_source(key: str, entry: object) -> object:
    """A default that came from the environment does not become the model's own value."""
    match entry:
        case {"value": value, "source": source} | {"Value": value, "Source": source}:
            is_replaced = source == "default" and (key, value) in _replaced_defaults().items()
            return None if is_replaced else value
    return entry
