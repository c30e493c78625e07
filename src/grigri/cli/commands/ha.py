"""enable-ha: run the controller on several nodes."""

from grigri.cli.command import CONTROLLER, Arguments, Command, comma_separated, count, output_flags
from grigri.cli.output import show
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.flags import Flag
from grigri.installer.high_availability import enable_nodes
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

    The controller's store must be PostgreSQL. New nodes are machines of the controller's model,
    or processes if it runs on this host. Run it again to go on after a failure.

    Examples:
        grigri bootstrap local ha --database postgresql://grigri@db1,db2/grigri
        grigri enable-ha -n 3
        grigri enable-ha -n 5 --to zone=a,zone=b --constraints mem=8G
        grigri enable-ha --to 1,2
    """
    request = EnableHa(args.n, comma_separated(args.to), " ".join(args.constraints))
    with Client.for_controller(args.controller) as client:
        node_list = enable_nodes(client, request, terminal.progress)
    for node in node_list.nodes:
        if node.on_machine and node.status == "down, lost connection":
            cure = (
                f"destroy its machine with 'grigri remove-machine -m controller {node.id} --force' "
                "and run this again"
            )
            terminal.warn(f"node {node.id} is down; to replace it, {cure}")
    kept = [node.id for node in node_list.nodes if node.id not in node_list.added]
    changes = {"maintained": kept, "added": list(node_list.added)}
    lines = [f"maintaining machines: {', '.join(kept)}"]
    if node_list.added:
        lines.append(f"adding machines: {', '.join(node_list.added)}")
    show(args, {key: ids for key, ids in changes.items() if ids}, lambda: "\n".join(lines) + "\n")
