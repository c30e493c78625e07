"""status, machines and show-machine: views of the one status document.

Test suites call `status --format json` hundreds of times, so this module imports a renderer
only when its format is asked for.
"""

from __future__ import annotations

import time

from grigri.cli.command import (
    COLOR,
    MODEL,
    NO_COLOR,
    UTC,
    Arguments,
    Command,
    Flag,
    count,
    duration,
    output_flags,
    switch,
)
from grigri.cli.output import show, wants_color
from grigri.cli.render.times import date_and_time, time_of_day, with_times
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import NotFound, Unavailable, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from grigri.wire.requests import Document

_CLEAR_SCREEN = "\x1b[H\x1b[2J"


@Command(
    "[<selector>...]",
    MODEL,
    *output_flags("tabular", "json", "yaml", "oneline", "line", "short", "summary"),
    UTC,
    COLOR,
    NO_COLOR,
    switch("relations integrations", "Show the relations in the table"),
    switch("storage", "Show storage, where there is any"),
    Flag("watch", "Show the status again at this interval, like 2s", read=duration),
    Flag("retry-count", "Times to try a silent controller again", read=count, default=3),
    Flag("retry-delay", "Time between those tries (default 100ms)", read=duration, default=0.1),
)
def status(args: Arguments) -> None:
    """Report the status of the model, its machines, applications and units.

    A selector is a machine, a unit or an application, and may hold * wildcards. It may also be a
    state, an address, a subnet, ports like 80-90/tcp, "exposed" or "not exposed". The table
    abridges a long message; yaml and json give it whole.

    Examples:
        grigri status --relations
        grigri status 'web*' --format json
        grigri status --watch 2s
    """
    color = wants_color(args)
    with Client.for_model(args.model) as client:
        while True:
            document = _fetch_patiently(client, args)
            if args.watch and terminal.is_screen:
                terminal.write(_CLEAR_SCREEN)
            _show_status(args, document, client.model, color)
            if not args.watch:
                return
            time.sleep(args.watch)


@Command("", MODEL, *output_flags("tabular", "json", "yaml"), UTC, COLOR)
def machines(args: Arguments) -> None:
    """List the machines of the model."""
    _show_machines(args)


@Command("[<machine>...]", MODEL, *output_flags("yaml", "json", "tabular"), UTC, COLOR)
def show_machine(args: Arguments) -> None:
    """Show machines or containers in detail.

    Examples:
        grigri show-machine 0 1/lxd/0
    """
    _show_machines(args)


def _fetch(client: Client, selectors: Sequence[str], utc: bool) -> Document:
    reply = client.call_route("status", selectors=selectors)
    document: Document = with_times(reply, lambda seconds: date_and_time(seconds, utc))
    document["model"]["controller"] = client.controller
    if "timestamp" in (controller := document.get("controller", {})):
        controller["timestamp"] = time_of_day(controller["timestamp"], utc)
    return document


def _fetch_patiently(client: Client, args: Arguments) -> Document:
    for _ in range(args.retry_count):
        try:
            return _fetch(client, args.words, args.utc)
        except Unavailable:
            time.sleep(args.retry_delay)
    return _fetch(client, args.words, args.utc)


def _show_status(args: Arguments, document: Document, model: str, color: bool) -> None:
    relations = document.pop("relations", [])

    def render() -> str:
        if args.format == "tabular":
            from grigri.cli.render.status_tables import tabular
            from grigri.cli.render.storage import storage_table

            tables = tabular(document, relations if args.relations else [], color)
            storage = storage_table(document.get("storage", {}), color) if args.storage else ""
            return f"{tables}\n{storage}" if storage else tables
        from grigri.cli.render.status_digests import oneline, summary

        return (summary if args.format == "summary" else oneline)(document, color)

    show(args, document, render)
    if not any(map(document.get, ("machines", "applications", "application-endpoints"))):
        if args.words:
            terminal.note(f"Nothing matched specified filter{'s' * (len(args.words) > 1)}.")
        elif args.format == "tabular":
            terminal.note(f"\nModel {quoted(args.model or model)} is empty.")
    elif args.format == "tabular" and _shows_trouble(document):
        from grigri.cli.render.commands import in_model

        why = in_model("grigri why", args.model)
        terminal.note(f"\nSomething is wrong: '{why}' gives the cause and the cure.")


def _shows_trouble(part: Document) -> bool:
    return part.get("current") in ("error", "down", "blocked", "terminated") or any(
        _shows_trouble(each) for each in part.values() if isinstance(each, dict)
    )


def _show_machines(args: Arguments) -> None:
    from grigri.cli.render.status_document import walk_machines
    from grigri.cli.render.status_tables import machine_table

    with Client.for_model(args.model) as client:
        document = _fetch(client, (), args.utc)
    shown = document.get("machines", {})
    if args.words:
        known = dict(walk_machines(shown))
        if missing := [name for name in args.words if name not in known]:
            raise NotFound(
                f"machine {quoted(missing[0])} not found", cure="run 'grigri machines' to list them"
            )
        shown = {name: known[name] for name in args.words}
    listing = {"model": document["model"]["name"], "machines": shown}
    show(args, listing, lambda: machine_table(shown, wants_color(args)))
