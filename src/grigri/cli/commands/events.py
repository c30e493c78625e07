"""events: the hooks that a model's units have run, and why."""

import json
from itertools import chain

from grigri.cli.command import MODEL, UTC, Arguments, Command, count, output_flags
from grigri.cli.render.hook_runs import HookTable, hook_document
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.hook_runs import HookFeed
from grigri.domain.errors import NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.details import ShowApplication, ShowUnit


@Command(
    "[<application or unit>...]",
    MODEL,
    switch("follow f", "Go on to show each hook as it ends"),
    Flag("lines n", "Start this many hooks before the end (default: all in the log)", read=count),
    output_flags("tabular", "json")[0],
    UTC,
)
def events(args: Arguments) -> None:
    """Show the hooks that units have run: the cause, duration and result of each.

    With --format json, each hook is one line of JSON.

    Examples:
        grigri events web
        grigri events --follow -n 0
        grigri events web/0 db --format json
    """
    table = HookTable(utc=args.utc)
    with Client.for_model(args.model) as client:
        feed = HookFeed(client, args.words, args.lines)
        for name in args.words:
            _check_known(client, name, may_come=args.follow)
        past = feed.read()
        if not (past or args.follow) and args.format == "tabular":
            terminal.note("No such hook is on record")
        for batch in chain([past], feed.follow() if args.follow else ()):
            if args.format == "json":
                lines = (json.dumps(hook_document(each), separators=(",", ":")) for each in batch)
                terminal.write("".join(f"{line}\n" for line in lines))
            else:
                terminal.write(table.lines(batch))


def _check_known(client: Client, name: str, *, may_come: bool) -> None:
    """One that has been removed is still known by its hooks."""
    try:
        if "/" in name:
            client.call(ShowUnit(name, application_only=True))
        else:
            client.call(ShowApplication(name))
    except NotFound:
        if HookFeed(client, [name], last=1).read():
            return
        if not may_come:
            raise
        terminal.warn(f"the model has no {quoted(name)} yet")
