"""Commands that offer applications to other models, and consume those offers."""

from grigri.cli.changes import submit, submit_to_model
from grigri.cli.command import (
    CONTROLLER,
    DRY_RUN,
    FORCE_REMOVAL,
    MODEL,
    NO_WAIT,
    Arguments,
    Command,
    output_flags,
)
from grigri.cli.output import show
from grigri.cli.prompts import check_force_flags
from grigri.cli.render import offers as render
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.access import OFFER_ACCESS, stored_user_name
from grigri.domain.errors import GrigriError, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.offers import is_offer_url, parse_offer_url
from grigri.wire.offers import (
    AddOffer,
    Consume,
    FindOffers,
    ListOffers,
    OfferDetails,
    RemoveOffers,
    RemoveSaas,
)

_INTERFACE = Flag("interface", "Only offers with an endpoint of this interface", default="")


@Command(
    "<application:endpoints> [<offer name>]",
    CONTROLLER,
    DRY_RUN,
    completes={"application:endpoints": "application"},
)
def offer(args: Arguments) -> None:
    """Offer an application's endpoints to the controller's other models.

    Write model.application for one that is not in the current model.

    Examples:
        grigri offer mysql:db
        grigri offer prod.mysql:db,metrics shared-db
    """
    source, _, endpoints = args.words[0].rpartition(":")
    if not source or not endpoints:
        raise Misuse(
            f"{quoted(args.words[0])} names no endpoint",
            cure='write it as "<application-name>:<endpoint-name>[,...]"',
        )
    model, _, application = source.rpartition(".")
    request = AddOffer(application, tuple(endpoints.split(",")), args.word(1) or "")
    with _client(args, model) as client:
        submit(args, client, request)


@Command(
    "[<offer name>]",
    MODEL,
    *output_flags("tabular", "summary", "json", "yaml"),
    _INTERFACE,
    Flag("application", "Only offers of this application", completes="application"),
    Flag("connected-user", "Only offers that this user has a relation to", read=stored_user_name),
    Flag("allowed-consumer", "Only offers that this user may consume", read=stored_user_name),
    switch("active-only", "Only offers that are in use"),
    alias="list-offers",
)
def offers(args: Arguments) -> None:
    """List the model's offers and the relations to them.

    Examples:
        grigri offers --active-only
        grigri offers --interface mysql --format summary
    """
    with Client.for_model(args.model) as client:
        chosen = [each for each in client.call(ListOffers()) if _is_wanted(args, each)]
    tabulate = render.summary_table if args.format == "summary" else render.connection_table
    show(args, render.listed_document(chosen), lambda: tabulate(chosen))


def _is_wanted(args: Arguments, listed: OfferDetails) -> bool:
    users = [connection.username for connection in listed.connections]
    consumers = [
        name for name, user in listed.users.items() if OFFER_ACCESS.includes(user.access, "consume")
    ]
    return (
        args.word(0) in (None, listed.name)
        and args.application in (None, listed.application)
        and args.interface in ("", *(each.interface for each in listed.endpoints.values()))
        and args.connected_user in (None, *users)
        and args.allowed_consumer in (None, *consumers)
        and (bool(users) or not args.active_only)
    )


@Command("<offer URL or name>", CONTROLLER, *output_flags("tabular", "json", "yaml"))
def show_offer(args: Arguments) -> None:
    """Show an offer's endpoints, and what its charm says of itself.

    Examples:
        grigri show-offer prod.mysql
    """
    model, name = _model_and_offer(args.words[0])
    with _client(args, model) as client:
        owner, _, model = client.model.rpartition("/")
        found = [each for each in client.call(FindOffers(owner, model, name)) if each.name == name]
    if not found:
        raise NotFound(
            f"application offer {quoted(args.words[0])} not found",
            cure="run 'grigri find-offers' to list them",
        )
    show(args, render.found_document(found), lambda: render.detail_table(found))


@Command(
    "[<URL>]",
    CONTROLLER,
    *output_flags("tabular", "json", "yaml"),
    _INTERFACE,
    Flag("url", "Only offers under this URL: [<controller>:][<owner>/]<model>[.<offer>]"),
    Flag("offer", "Only offers with this in their name", default=""),
)
def find_offers(args: Arguments) -> None:
    """Find offers in all the controller's models.

    Examples:
        grigri find-offers --interface mysql
        grigri find-offers admin/prod
    """
    if args.url and args.words:
        raise Misuse("URL term cannot be specified twice")
    controller, _, path = (args.url or args.word(0) or "").rpartition(":")
    owner, _, path = path.rpartition("/")
    model, _, name = path.partition(".")
    if name and args.offer:
        raise Misuse("cannot specify both a URL term and offer term")
    with Client.for_controller(controller or args.controller) as client:
        found = client.call(FindOffers(owner, model, name or args.offer, args.interface))
    if not found:
        raise NotFound("no matching application offers found", cure="make one with 'grigri offer'")
    show(args, render.found_document(found), lambda: render.found_table(found))


@Command("<offer URL> [<name here>]", MODEL, DRY_RUN)
def consume(args: Arguments) -> None:
    """Add another model's offer to this model, where it can be related like an application.

    Examples:
        grigri consume prod.mysql
        grigri consume admin/prod.mysql orders-db
    """
    submit_to_model(args, Consume(*args.words))


@Command(
    "<offer URL or name>...",
    CONTROLLER,
    switch("force", "Remove the relations to it too"),
    switch("yes y", "Do not ask for confirmation"),
    DRY_RUN,
)
def remove_offer(args: Arguments) -> None:
    """Remove offers of one model.

    Examples:
        grigri remove-offer prod.mysql
        grigri remove-offer mysql --force -y
    """
    models = [_model_and_offer(word)[0] for word in args.words]
    # A bare name is of the current model, and the controller refuses a URL of any other.
    with _client(args, "" if "" in models else models[0]) as client:
        if args.force and not (args.yes or args.dry_run):
            terminal.warn(f"This command will remove {', '.join(args.words)} and all relations.")
            if terminal.ask("\nContinue [y/N]? ").lower() not in ("y", "yes"):
                raise GrigriError("offer removal: aborted")
        submit(args, client, RemoveOffers(tuple(args.words), args.force))


@Command("<name>...", MODEL, FORCE_REMOVAL, NO_WAIT, DRY_RUN, completes={"name": "saas"})
def remove_saas(args: Arguments) -> None:
    """Remove consumed offers from the model, with their relations.

    Examples:
        grigri remove-saas mysql
    """
    check_force_flags(args)
    submit_to_model(args, RemoveSaas(tuple(args.words), args.force, args.no_wait))


def _model_and_offer(word: str) -> tuple[str, str]:
    """The model is as -m takes it, and empty for the current one."""
    if not is_offer_url(word):
        return "", word
    name = parse_offer_url(word).offer
    return word.removesuffix(f".{name}"), name


def _client(args: Arguments, model: str) -> Client:
    if args.controller and ":" not in model:
        model = f"{args.controller}:{model}"
    return Client.for_model(model)
