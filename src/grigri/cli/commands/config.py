"""Get, set and reset an application's settings, in one request."""

import json
from collections.abc import Callable
from typing import TypeVar

from grigri.cli.changes import submit
from grigri.cli.command import (
    COLOR,
    DRY_RUN,
    MODEL,
    NO_COLOR,
    Arguments,
    Command,
    comma_separated,
    output_flags,
)
from grigri.cli.flags.settings import (
    Settings,
    read_application_file,
    read_pairs,
)
from grigri.cli.output import show, show_verbatim
from grigri.client import Client
from grigri.domain.errors import Misuse, NotFound, quoted
from grigri.domain.flags import Flag
from grigri.domain.names import check_application
from grigri.wire.applications import SetConfig, ShowConfig

T = TypeVar("T")
CONFIG_FLAGS = (
    MODEL,
    Flag("file", "A YAML file of settings; - is standard input", repeats=True),
    Flag("reset", "Keys to set back to their defaults; a list has commas", repeats=True),
    COLOR,
    NO_COLOR,
)


@Command(
    "<application> [<key>[=<value>]...]",
    *CONFIG_FLAGS,
    *output_flags("yaml", "json"),
    DRY_RUN,
    lacks="branch",
)
def config(args: Arguments) -> None:
    """Show, set or reset an application's settings.

    Examples:
        grigri config web
        grigri config web port
        grigri config web port=8080 motd=@motd.txt
        grigri config web --file web.yaml
        grigri config web --reset port,motd
    """
    application, words = check_application(args.words[0]), args.words[1:]
    change = read_change(args, words, lambda path: read_application_file(path, application), True)
    with Client.for_model(args.model) as client:
        if change:
            submit(args, client, SetConfig(application, *change))
            return
        found = client.call(ShowConfig(application))
    if not words:
        from grigri.wire.documents import config_document

        show(args, config_document(found))
        return
    settings = {"trust": found.trust} | found.settings
    setting = find_setting(settings, words[0], f"config {application}")
    show_value(args, setting.value, plain_format="yaml")


def read_change(
    args: Arguments, words: list[str], read_file: Callable[[str], Settings], from_files: bool
) -> tuple[Settings, tuple[str, ...]] | None:
    """The values to set and the keys to reset, or None if the command only reads."""
    keys = [word for word in words if "=" not in word]
    if keys and (len(keys) < len(words) or args.file or args.reset):
        raise Misuse(f"cannot get {quoted(keys[0])} and change settings in one command")
    if len(keys) > 1:
        raise Misuse("cannot specify multiple keys to get", cure="name one, or none for all")
    if keys or not (words or args.file or args.reset):
        return None
    pairs, reset = read_pairs(words, from_files=from_files), comma_separated(args.reset)
    if both := [key for key in reset if key in pairs]:
        raise Misuse(f"cannot set and reset key {quoted(both[0])} simultaneously")
    values: Settings = {}
    for path in args.file:
        values |= read_file(path)
    return {key: value for key, value in values.items() if key not in reset} | pairs, reset


def find_setting(settings: dict[str, T], key: str, listing: str) -> T:
    if key in settings:
        return settings[key]
    is_file = key.endswith((".yaml", ".yml"))
    cure = "to read a file, use --file" if is_file else f"run 'grigri {listing}' to list the keys"
    raise NotFound(f"key {quoted(key)} not found", cure=cure)


def show_value(args: Arguments, value: object, plain_format: str) -> None:
    if args.format == plain_format:
        show_verbatim(args, as_text(value).removesuffix("\n") + "\n")
    else:
        show(args, value)


def as_text(value: object) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
