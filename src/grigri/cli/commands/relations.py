"""Commands that relate applications."""

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, count
from grigri.domain.errors import Invalid, Misuse
from grigri.domain.flags import Flag, switch
from grigri.wire.applications import Integrate, RemoveRelation
from grigri.wire.offers import ResumeRelations, SuspendRelations

_ENDS = dict.fromkeys(
    ("application", "application or relation id", "other application"), "application or saas"
)


@Command(
    "<application> <other application>",
    MODEL,
    Flag("via", "For an offer: the subnets that outbound traffic comes from, separated by commas"),
    DRY_RUN,
    alias="relate",
    completes=_ENDS,
)
def integrate(args: Arguments) -> None:
    """Relate two applications.

    Write application:endpoint where more than one pair of endpoints would fit. One of the two
    may be an offer's URL, which is then consumed.

    Examples:
        grigri integrate proxy web
        grigri integrate web:database db
        grigri integrate web prod.mysql
    """
    first, second = args.words
    submit_to_model(args, Integrate(first, second, tuple(args.via.split(",") if args.via else ())))


@Command(
    "<application or relation id> [<other application>]",
    MODEL,
    switch("force", "Remove it though its hooks fail"),
    DRY_RUN,
    completes=_ENDS,
)
def remove_relation(args: Arguments) -> None:
    """Remove the relation between two applications.

    Examples:
        grigri remove-relation proxy web:website
        grigri remove-relation 4
    """
    if len(args.words) == 1 and not args.words[0].isdecimal():
        raise Misuse("a relation must involve two applications", cure="name both, or give its id")
    submit_to_model(args, RemoveRelation(tuple(args.words), args.force))


@Command("<relation id> ...", MODEL, Flag("message", "The reason, which both models see"), DRY_RUN)
def suspend_relation(args: Arguments) -> None:
    """Suspend relations to this model's offers.

    Both sides run relation-departed and relation-broken, and the consumer gets no more data or
    secrets. 'grigri offers' lists the ids.

    Examples:
        grigri suspend-relation 4 7 --message "until the audit ends"
    """
    request = SuspendRelations(_relation_ids(args), args.message or "")
    submit_to_model(args, request)


@Command("<relation id> ...", MODEL, DRY_RUN)
def resume_relation(args: Arguments) -> None:
    """Resume suspended relations to this model's offers.

    Each relation's user must have consume access to the offer.

    Examples:
        grigri resume-relation 4
    """
    request = ResumeRelations(_relation_ids(args))
    submit_to_model(args, request)


def _relation_ids(args: Arguments) -> tuple[int, ...]:
    try:
        return tuple(map(count, args.words))
    except Invalid as error:
        raise Misuse(error.cause, cure="give relation ids, as 'grigri offers' lists them") from None
