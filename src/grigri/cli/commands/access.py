"""Commands that grant and revoke access, and that show who changed what."""

import json

from grigri.cli.changes import submit_quietly
from grigri.cli.command import CONTROLLER, DRY_RUN, UTC, Arguments, Command, count, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.times import date_and_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.config.targets import choose_model
from grigri.domain.access import CONTROLLER_ACCESS, MODEL_ACCESS
from grigri.domain.documents import Json, hyphenated
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag
from grigri.domain.offers import is_offer_url
from grigri.wire.access import (
    AuditedRequest,
    GrantClouds,
    GrantController,
    GrantModel,
    GrantOffers,
    ReadAuditLog,
    RevokeClouds,
    RevokeController,
    RevokeModel,
    RevokeOffers,
)
from grigri.wire.models import ShowModel

_USAGE = "<user name> <permission> [<model name or offer url>...]"
_CLOUD_USAGE = "<user name> <permission> <cloud name>..."


@Command(_USAGE, CONTROLLER, DRY_RUN)
def grant(args: Arguments) -> None:
    """Give a user a level of access to the controller, to models or to offers.

    The controller's levels are login and superuser; a model's are read, write and admin; an
    offer's are read, consume and admin.

    Examples:
        grigri grant ops write prod test
        grigri grant ops consume admin/prod.mysql
        grigri grant ops superuser
    """
    _change(args, GrantController, GrantModel, GrantOffers)


@Command(_USAGE, CONTROLLER, DRY_RUN)
def revoke(args: Arguments) -> None:
    """Take a level of access, and those above it, from a user. They keep the one below.

    Examples:
        grigri revoke ops write prod
        grigri revoke ops superuser
    """
    _change(args, RevokeController, RevokeModel, RevokeOffers)


@Command(_CLOUD_USAGE, CONTROLLER)
def grant_cloud(args: Arguments) -> None:
    """Give a user add-model or admin access to clouds."""
    _change_clouds(args, GrantClouds)


@Command(_CLOUD_USAGE, CONTROLLER)
def revoke_cloud(args: Arguments) -> None:
    """Take add-model or admin access to clouds from a user. Their models stay."""
    _change_clouds(args, RevokeClouds)


@Command(
    "",
    CONTROLLER,
    *output_flags("tabular", "json", "yaml"),
    Flag("user u", "Only this user's entries"),
    Flag("model m", "Only entries about this model: [<owner>/]<model>", completes="model"),
    Flag("limit n", "How many of the newest entries to show", read=count, default=100),
    UTC,
)
def audit_log(args: Arguments) -> None:
    """Show who changed what, and who was refused.

    Examples:
        grigri audit-log --user ops -m prod
    """
    with Client.for_controller(args.controller) as client:
        model = _qualified(client, args.model) if args.model else ""
        found = client.call(ReadAuditLog(args.user or "", model, args.limit))
    entries = [_entry(each, args.utc) for each in found]
    headers = ("Time", "User", "Model", "Request", "Outcome", "Arguments")
    show(args, entries, lambda: table(headers, (_row(each, args.utc) for each in found)))
    if len(entries) == args.limit:
        terminal.note(f"These are the newest {args.limit}; raise --limit to see earlier ones")


def _change(
    args: Arguments,
    on_controller: type[GrantController | RevokeController],
    on_model: type[GrantModel | RevokeModel],
    on_offers: type[GrantOffers | RevokeOffers],
) -> None:
    user, level, *targets = args.words
    offers = tuple(filter(is_offer_url, targets))
    if offers and len(offers) != len(targets):
        raise Misuse("either specify model names or offer URLs but not both")
    if not targets and level in (*MODEL_ACCESS.levels, "consume"):
        raise Misuse(f'"{level}" is no level of the controller', cure="name a model or an offer")
    if targets and level in CONTROLLER_ACCESS.levels:
        raise Misuse(f'"{level}" is a level of the controller', cure="name no model or offer")
    if level == "add-model":
        raise Misuse('"add-model" is a level of a cloud', cure="use grant-cloud or revoke-cloud")
    with Client.for_controller(args.controller) as client:
        if offers:
            submit_quietly(args, client, on_offers(user, level, offers))
        elif not targets:
            submit_quietly(args, client, on_controller(user, level))
        else:
            client.model, *others = _uuids(client, targets)
            submit_quietly(args, client, on_model(user, level, tuple(others)))


def _change_clouds(args: Arguments, request: type[GrantClouds | RevokeClouds]) -> None:
    user, level, *clouds = args.words
    with Client.for_controller(args.controller) as client:
        client.call(request(user, "add-model" if level == "addmodel" else level, tuple(clouds)))


def _uuids(client: Client, models: list[str]) -> list[str]:
    """In the order in which every request locks models."""
    found = set()
    for model in models:
        client.model = _qualified(client, model)
        found.add(client.call(ShowModel()).uuid)
    return sorted(found)


def _qualified(client: Client, model: str) -> str:
    controller, name = choose_model(
        client.files, model if ":" in model else f"{client.controller}:{model}"
    )
    if controller != client.controller:
        raise Misuse(f'the model is on controller "{controller}"', cure=f"add -c {controller}")
    return name


def _entry(entry: AuditedRequest, utc: bool) -> Json:
    document = hyphenated(entry, time=date_and_time(entry.time, utc))
    return {key: value for key, value in document.items() if value or key in ("user", "arguments")}


def _row(entry: AuditedRequest, utc: bool) -> list[object]:
    words = (
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in entry.arguments.items()
    )
    who = [date_and_time(entry.time, utc), entry.user, entry.model or "-"]
    return [*who, entry.request, "refused" if entry.refused else "done", " ".join(words)]
