"""Commands that stop and start machines."""

from functools import partial

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, duration
from grigri.cli.terminal import terminal
from grigri.client import Client, waiting
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_machine
from grigri.wire.machines import AwaitPower, StartMachines, StopMachines

_WAITING = (
    switch("no-wait", "Return at once; 'grigri wait' then gives the outcome"),
    Flag("timeout", "How long to wait (default 10m)", read=duration, default=600.0),
)


@Command(
    "<machine>...",
    MODEL,
    switch("force", "Cut its power at once, which can lose what is not yet on disk"),
    *_WAITING,
    DRY_RUN,
)
def stop_machine(args: Arguments) -> None:
    """Shut machines down, with their containers, and keep them off until start-machine.

    A hook or a task that is running gets five minutes to end. Disks, units and relations are
    kept, and each leader there hands over to a unit that still runs.

    Examples:
        grigri stop-machine 1 2
        grigri stop-machine 0/lxd/1
    """
    _switch(args, StopMachines(tuple(map(check_machine, args.words)), args.force))


@Command("<machine>...", MODEL, *_WAITING, DRY_RUN)
def start_machine(args: Arguments) -> None:
    """Power machines on, whatever stopped them, and wait for their agents.

    Their units run the start hook, and then hear of what changed meanwhile. A container starts
    with its host, unless it was stopped by itself.

    Examples:
        grigri start-machine 1 2 && grigri wait
    """
    _switch(args, StartMachines(tuple(map(check_machine, args.words))))


def _switch(args: Arguments, request: StopMachines | StartMachines) -> None:
    off = isinstance(request, StopMachines)
    with Client.for_model(args.model) as client:
        submit(args, client, request)
        if args.dry_run or args.no_wait:
            return
        ask = partial(AwaitPower, request.machines, off)
        waiting.follow(lambda seconds: client.call(ask(seconds)), args.timeout)
    for name in dict.fromkeys(request.machines):
        terminal.note(f"machine {name} is {'stopped' if off else 'started'}")
