"""status, machines and show-machine: renderings of a model's snapshot.

Test suites call `status --format json` hundreds of times, and importing and decoding the
snapshot's classes would slow that. So for json and yaml the controller renders the snapshot, and
only the other formats import it.
"""

from __future__ import annotations

import time

from grigri.cli.command import (
    COLOR,
    ENTITY,
    MODEL,
    NO_COLOR,
    UTC,
    Arguments,
    Command,
    count,
    duration,
    output_flags,
)
from grigri.cli.output import show, wants_color, wants_utc
from grigri.cli.render.times import date_and_time, format_times, time_of_day
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Interrupted, NotFound, Unavailable, quoted
from grigri.domain.flags import Flag, switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    from grigri.domain.documents import Json

    T = TypeVar("T")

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
    completes={"selector": ENTITY},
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
            if args.format in ("json", "yaml"):
                _show_document(args, client)
            else:
                _show_text(args, client, color)
            if not args.watch:
                return
            time.sleep(args.watch)


@Command("", MODEL, *output_flags("tabular", "json", "yaml"), UTC, COLOR, alias="list-machines")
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


def _with_retries(args: Arguments, call: Callable[[], T]) -> T:
    for _ in range(args.retry_count):
        try:
            return call()
        except Interrupted:
            raise  # The client has already waited for the outage to end.
        except Unavailable:
            time.sleep(args.retry_delay)
    return call()


def _with_local_times(args: Arguments, document: Json) -> Json:
    return format_times(document, lambda seconds: date_and_time(seconds, wants_utc(args)))


def _show_document(args: Arguments, client: Client) -> None:
    reply = _with_retries(args, lambda: client.call_route("status", selectors=args.words))
    document = _with_local_times(args, reply)
    document["model"]["controller"] = client.controller
    document["controller"]["timestamp"] = time_of_day(
        reply["controller"]["timestamp"], wants_utc(args)
    )
    del document["relations"]
    _clear_screen(args)
    show(args, document)
    sections = "machines", "applications", "application-endpoints"
    if args.words and not any(map(document.get, sections)):
        _note_no_match(args)


def _show_text(args: Arguments, client: Client, color: bool) -> None:
    from grigri.cli.render.status import has_problems, oneline, summary, tabular
    from grigri.cli.render.storage import storage_table
    from grigri.domain.suggested_commands import in_model
    from grigri.wire.snapshot import ReadSnapshot

    snapshot = _with_retries(args, lambda: client.call(ReadSnapshot(tuple(args.words))))
    if is_table := args.format == "tabular":
        now = time_of_day(snapshot.time, wants_utc(args))
        text = tabular(snapshot, client.controller, now, relations=args.relations, color=color)
        if args.storage and (storage := storage_table(snapshot.storage, color)):
            text += f"\n{storage}"
    else:
        text = (summary if args.format == "summary" else oneline)(snapshot, color)
    _clear_screen(args)
    show(args, None, lambda: text)
    if not (snapshot.machines or snapshot.applications or snapshot.remote_applications):
        if args.words:
            _note_no_match(args)
        elif is_table:
            terminal.note(f"\nModel {quoted(args.model or client.model)} is empty.")
    elif is_table and has_problems(snapshot):
        why = in_model("grigri why", args.model)
        terminal.note(f"\nSomething is wrong: '{why}' gives the cause and the cure.")


def _clear_screen(args: Arguments) -> None:
    if args.watch and terminal.is_screen:
        terminal.write(_CLEAR_SCREEN)


def _note_no_match(args: Arguments) -> None:
    terminal.note(f"Nothing matched specified filter{'s' * (len(args.words) > 1)}.")


def _show_machines(args: Arguments) -> None:
    from grigri.cli.render.status import machine_table
    from grigri.wire.snapshot import ReadSnapshot
    from grigri.wire.status_document import machine_document

    with Client.for_model(args.model) as client:
        snapshot = client.call(ReadSnapshot())
    if missing := [name for name in args.words if name not in snapshot.machines]:
        raise NotFound(
            f"machine {quoted(missing[0])} not found", cure="run 'grigri machines' to list them"
        )
    chosen = [snapshot.machines[name] for name in args.words] or snapshot.hosts
    documents = {each.id: machine_document(snapshot, each) for each in chosen}
    listing = {"model": snapshot.model.name, "machines": _with_local_times(args, documents)}
    rows = (m for m in snapshot.machines.values() if m.id in documents or m.host in documents)
    show(args, listing, lambda: machine_table(rows, wants_color(args)))
