"""Commands that scale, fix and remove applications and their units."""

from grigri.cli.changes import submit, submit_to_model
from grigri.cli.command import (
    DESTROY_STORAGE,
    DRY_RUN,
    FORCE_REMOVAL,
    MODEL,
    NO_PROMPT,
    NO_WAIT,
    Arguments,
    Command,
    comma_separated,
    count,
)
from grigri.cli.flags.machines import TO, placements
from grigri.cli.flags.ssh_hosts import register_hosts
from grigri.cli.prompts import check_force_flags, confirm_removal
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.bases import base_of_series, parse_base
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_application, check_unit
from grigri.wire.applications import AddUnits, RemoveApplications, RemoveUnits, Resolve, SetBase

_REMOVAL_FLAGS = (
    MODEL,
    NO_PROMPT,
    FORCE_REMOVAL,
    NO_WAIT,
    DESTROY_STORAGE,
)


@Command(
    "<application>",
    MODEL,
    Flag("num-units n", "How many units to add", read=count, default=1),
    TO,
    Flag("attach-storage", "Existing storage for the one new unit, like data/0", repeats=True),
    DRY_RUN,
)
def add_unit(args: Arguments) -> None:
    """Add units to an application.

    Examples:
        grigri add-unit web -n 2
        grigri add-unit web --to lxd:3
    """
    if args.num_units == 0:
        raise Misuse("--num-units must be a positive integer")
    with Client.for_model(args.model) as client:
        register_hosts(client, placements(args), args)
        submit(
            args,
            client,
            AddUnits(
                args.words[0],
                args.num_units,
                placements(args),
                comma_separated(args.attach_storage),
            ),
        )


@Command("<unit>...", *_REMOVAL_FLAGS, DRY_RUN, lacks="num-units")
def remove_unit(args: Arguments) -> None:
    """Remove units, and the machines that they leave empty.

    Examples:
        grigri remove-unit web/2 web/3
    """
    check_force_flags(args)
    units = tuple(map(check_unit, args.words))
    with Client.for_model(args.model) as client:
        request = RemoveUnits(units, args.force, args.no_wait, args.destroy_storage)
        confirm_removal(args, client, request, "unit", units)
        submit(args, client, request)


@Command("<application>...", *_REMOVAL_FLAGS, DRY_RUN)
def remove_application(args: Arguments) -> None:
    """Remove applications, with their units and relations."""
    check_force_flags(args)
    names = tuple(map(check_application, args.words))
    with Client.for_model(args.model) as client:
        request = RemoveApplications(names, args.force, args.no_wait, args.destroy_storage)
        confirm_removal(args, client, request, "application", names)
        submit(args, client, request)


@Command(
    "[<unit>...]",
    MODEL,
    switch("all", "Every unit that is in error"),
    switch("no-retry", "Go on as if the failed hook had passed"),
    DRY_RUN,
    alias="resolve",
)
def resolved(args: Arguments) -> None:
    """Mark units' errors as resolved, and run their failed hooks again."""
    if args.all and args.words:
        raise Misuse("specify either --all or units, not both")
    if not (args.all or args.words):
        raise Misuse("no unit specified", cure="name one, or use --all")
    submit_to_model(args, Resolve(tuple(args.words), args.all, not args.no_retry))


@Command("<application> <base>", MODEL, DRY_RUN)
def set_application_base(args: Arguments) -> None:
    """Set the base of the machines of units that are added later.

    Its subordinates follow. The charm stays as it is: refresh --base changes both.

    Examples:
        grigri set-application-base db ubuntu@24.04
    """
    application, given = args.words
    base = parse_base(given) if "@" in given else base_of_series(given)
    if "@" not in given:
        terminal.warn("series argument is deprecated, use base instead")
    submit_to_model(args, SetBase(application, str(base)))
    if not args.dry_run:
        terminal.warn("refresh it and its subordinates before add-unit, for charms of that base")
