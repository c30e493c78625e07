"""Commands that relate applications."""

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, Misuse, switch
from grigri.client import Client
from grigri.wire.applications import Integrate, RemoveRelation


@Command("<application> <other application>", MODEL, DRY_RUN, lacks="via")
def integrate(args: Arguments) -> None:
    """Relate two applications.

    Write application:endpoint where more than one pair of endpoints would fit. One of the two
    may be an offer's URL, which is then consumed.

    Examples:
        grigri integrate proxy web
        grigri integrate web:database db
        grigri integrate web prod.mysql
    """
    with Client.for_model(args.model) as client:
        submit(args, client, Integrate(*args.words))


@Command(
    "<application or relation id> [<other application>]",
    MODEL,
    switch("force", "Remove it though its hooks fail"),
    DRY_RUN,
)
def remove_relation(args: Arguments) -> None:
    """Remove the relation between two applications.

    Examples:
        grigri remove-relation proxy web:website
        grigri remove-relation 4
    """
    if len(args.words) == 1 and not args.words[0].isdecimal():
        raise Misuse("a relation must involve two applications", cure="name both, or give its id")
    with Client.for_model(args.model) as client:
        submit(args, client, RemoveRelation(tuple(args.words), args.force))
