"""enable-ha: run the controller on several nodes."""

from grigri.cli.command import (
    CONTROLLER,
    Arguments,
    Command,
    Flag,
    comma_separated,
    count,
    output_flags,
)
from grigri.cli.output import show
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.nodes import enable_nodes
from grigri.wire.nodes import EnableHa


@Command(
    "",
    CONTROLLER,
    Flag("n", "The number of nodes: 3, 5 or 7 (default 3)", read=count, default=0),
    Flag("to", "The machines for the new nodes, or their placements", repeats=True),
    Flag("constraints", "What new machines must have", repeats=True),
    *output_flags("simple", "json", "yaml"),
)
def enable_ha(args: Arguments) -> None:
    """Run the controller on several nodes, any of which can take another's place.

    The controller's store must be PostgreSQL. Run it again to start a node that is down.

    Examples:
        grigri bootstrap local ha --database postgresql://grigri@db1,db2/grigri
        grigri enable-ha -n 3
    """
    request = EnableHa(args.n, comma_separated(args.to), " ".join(args.constraints))
    with Client.for_controller(args.controller) as client:
        roster = enable_nodes(client, request, terminal.progress)
    kept = [node.id for node in roster.nodes if node.id not in roster.added]
    changes = {"maintained": kept, "added": list(roster.added)}
    lines = [f"maintaining machines: {', '.join(kept)}"]
    if roster.added:
        lines.append(f"adding machines: {', '.join(roster.added)}")
    show(args, {key: ids for key, ids in changes.items() if ids}, lambda: "\n".join(lines) + "\n")
