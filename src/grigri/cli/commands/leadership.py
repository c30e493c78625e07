"""set-leader: move an application's leadership."""

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, duration
from grigri.cli.terminal import terminal
from grigri.client import Client, waiting
from grigri.domain.flags import Flag, switch
from grigri.wire.leadership import AwaitLeader, SetLeader


@Command(
    "<unit>",
    MODEL,
    switch("no-wait", "Return at once; 'grigri wait' then waits for the handover"),
    Flag("timeout", "How long to wait (default 5m)", read=duration, default=300.0),
    DRY_RUN,
)
def set_leader(args: Arguments) -> None:
    """Make a unit the leader of its application.

    There are never two leaders. The old one lets go as soon as it is between hooks; if it cannot,
    its lease runs out within a minute. The new leader then runs leader-elected, and the old one
    leader-settings-changed.

    Examples:
        grigri set-leader db/1 && grigri wait
    """
    [unit] = args.words
    with Client.for_model(args.model) as client:
        submit(args, client, SetLeader(unit))
        if args.dry_run or args.no_wait:
            return
        waiting.follow(lambda seconds: client.call(AwaitLeader(unit, seconds)), args.timeout)
    terminal.note(f"{unit} is the leader")
