"""Commands that add and remove machines."""

from grigri.cli.command import (
    MODEL,
    NO_PROMPT,
    NO_WAIT,
    Arguments,
    Command,
    Flag,
    Misuse,
    count,
    switch,
)
from grigri.cli.confirmation import check_force_flags, confirm_removal
from grigri.cli.first_use import model_client
from grigri.cli.machine_flags import BASE, CONSTRAINTS, SERIES, chosen_base
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.names import check_machine
from grigri.wire.machines import AddMachines, RemoveMachines


@Command(
    "[<placement>]",
    MODEL,
    Flag("n", "How many machines to add", read=count, default=1),
    BASE,
    SERIES,
    CONSTRAINTS,
    lacks="disks dry-run private-key public-key",
)
def add_machine(args: Arguments) -> None:
    """Add machines or containers to the model.

    Examples:
        grigri add-machine -n 2
        grigri add-machine lxd      (a new machine, with a container)
        grigri add-machine lxd:3    (a container on machine 3)
    """
    if args.n == 0:
        raise Misuse("-n must be a positive integer")
    request = AddMachines(args.word(0), args.n, chosen_base(args), " ".join(args.constraints))
    with model_client(args.model) as client:
        terminal.report(client.call(request))


@Command(
    "<machine>...",
    MODEL,
    NO_PROMPT,
    switch("force", "Take its units and containers with it, without their hooks"),
    NO_WAIT,
    lacks="dry-run keep-instance",
)
def remove_machine(args: Arguments) -> None:
    """Remove machines or containers, and release their instances."""
    check_force_flags(args)
    machines = tuple(map(check_machine, args.words))
    with Client.for_model(args.model) as client:
        confirm_removal(args, client, "machine", machines)
        terminal.report(client.call(RemoveMachines(machines, args.force)))
