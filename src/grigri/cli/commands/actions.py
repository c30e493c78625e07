"""run, actions and show-action."""

import json
import time
from itertools import takewhile
from typing import Any

from grigri.cli.changes import show_plan
from grigri.cli.command import (
    COLOR,
    DRY_RUN,
    MODEL,
    NO_COLOR,
    UTC,
    Arguments,
    Command,
    output_flags,
)
from grigri.cli.flags.settings import read_pairs, read_settings_file
from grigri.cli.following.task_runs import (
    BACKGROUND,
    await_tasks,
    check_background,
    show_outcome,
    show_scheduled,
    wait_time,
)
from grigri.cli.output import show, show_verbatim
from grigri.cli.render.table import table
from grigri.cli.render.task_results import plain_results
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.charm import Action
from grigri.domain.errors import Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.tasks import set_nested
from grigri.wire.tasks import ListActions, RunAction

_DEFAULT_WAIT = 60.0


@Command(
    "<unit> [<unit>...] <action> [<key>[.<key>...]=<value>...]",
    MODEL,
    Flag("params", "A YAML file of parameters; those on the command line win"),
    switch("string-args", "Take values as text, and not as YAML"),
    Flag("wait", "How long to wait for results (default 1m); 0 is no limit", read=wait_time),
    BACKGROUND,
    *output_flags("plain", "json", "yaml"),
    UTC,
    COLOR,
    NO_COLOR,
    DRY_RUN,
)
def run(args: Arguments) -> None:
    """Run a charm's action on units of one application.

    Examples:
        grigri run db/leader backup
        grigri run db/0 db/1 backup file.name=out.tar file.level=9 --wait 10m
    """
    check_background(args)
    request = _run_request(args)
    deadline = time.monotonic() + (args.wait or _DEFAULT_WAIT)
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, request)
            return
        operation = client.call(request)
        if args.background:
            show_scheduled(args, operation)
            return
        logs = args.format == "plain"  # the other formats hold the log
        tasks = await_tasks(client, operation.tasks, deadline, logs=logs, utc=args.utc)
    show_outcome(args, tasks, plain_results)


def _run_request(args: Arguments) -> RunAction:
    units = tuple(takewhile(lambda word: "/" in word and "=" not in word, args.words))
    if not units:
        raise Misuse("no unit specified", cure="name one like db/0 or db/leader")
    action, *pairs = args.words[len(units) :] or [""]
    if not action or "=" in action:
        raise Misuse("no action specified", cure="name it after the units")
    parameters = read_settings_file(args.params) if args.params else {}
    for key, text in read_pairs(pairs).items():
        if not all(keys := key.split(".")):
            raise Misuse(f"the key {quoted(key)} has an empty part")
        set_nested(parameters, keys, text if args.string_args else _typed(key, text))
    try:
        json.dumps(parameters, allow_nan=False)
    except (TypeError, ValueError):
        raise Invalid("a parameter has a value that JSON cannot hold", cure="quote it") from None
    return RunAction(units, action, parameters)


def _typed(key: str, text: str) -> Any:
    from grigri.charms.documents import load_yaml

    try:
        value = load_yaml(text, source=f"the value of {quoted(key)}")
    except Invalid as error:
        raise Invalid(error.cause, cure="use --string-args to pass it as text") from None
    return text if value is None and text not in ("null", "~") else value


@Command(
    "<application>",
    MODEL,
    switch("schema", "Show each action's whole schema"),
    *output_flags("default", "tabular", "json", "yaml"),
    alias="list-actions",
)
def actions(args: Arguments) -> None:
    """List an application's actions."""
    if args.schema and args.format == "tabular":
        raise Misuse("full schema not compatible with tabular output")
    found = _actions_of(args)
    if args.schema:
        show(args, {name: action.schema for name, action in found.items()})
    elif found or args.format in ("json", "yaml"):
        summaries = {name: action.description.strip() for name, action in found.items()}
        show(args, summaries, lambda: table(("Action", "Description"), summaries.items()))
    else:
        terminal.note(f"No actions defined for {args.words[0]}.")


@Command("<application> <action>", MODEL, Flag("output o", "Write the output to this file"))
def show_action(args: Arguments) -> None:
    """Show an action's description and parameters."""
    from grigri.cli.render.yaml_text import to_yaml

    application, name = args.words
    if (action := _actions_of(args).get(name)) is None:
        cure = f"run 'grigri actions {application}' to list them"
        raise NotFound(f"unknown action {quoted(name)}", cure=cure)
    text = f"{action.description.strip()}\n"
    if parameters := action.schema.get("properties"):
        text += f"\nArguments\n{to_yaml(parameters)}"
    if required := action.schema.get("required"):
        text += f"\nRequired: {', '.join(required)}\n"
    show_verbatim(args, text)


def _actions_of(args: Arguments) -> dict[str, Action]:
    with Client.for_model(args.model) as client:
        return dict(sorted(client.call(ListActions(args.words[0])).items()))
