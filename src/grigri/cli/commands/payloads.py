"""payloads: list what charms say that they run."""

from grigri.cli.command import MODEL, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import hyphenated, without_blanks
from grigri.wire.payloads import ListPayloads

_HEADERS = ("Unit", "Machine", "Payload class", "Status", "Type", "Id", "Tags")


@Command("[<pattern> ...]", MODEL, *output_flags("tabular", "json", "yaml"), alias="list-payloads")
def payloads(args: Arguments) -> None:
    """List the payloads that charms have registered.

    A pattern picks those that have it as their unit, machine, class, status, type, id or tag.
    """
    with Client.for_model(args.model) as client:
        found = client.call(ListPayloads(tuple(args.words)))
    rows = [
        (p.unit, p.machine, p.payload_class, p.status, p.type, p.id, " ".join(p.tags))
        for p in found
    ]
    if rows or args.format != "tabular":
        show(args, [without_blanks(hyphenated(p)) for p in found], lambda: table(_HEADERS, rows))
    else:
        terminal.note("No payloads to display.")
