"""Commands that show one unit, application or relation, or one entity's past."""

import time
from dataclasses import replace
from datetime import datetime

from grigri.cli.command import ENTITY, MODEL, UTC, Arguments, Command, count, output_flags
from grigri.cli.output import show, wants_utc
from grigri.cli.render.relation_data import relation_document, unit_document
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.cli.render.times import date_and_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_unit, is_machine
from grigri.domain.times import rfc3339
from grigri.wire.details import (
    ApplicationDetails,
    ShowApplication,
    ShowRelation,
    ShowStatusLog,
    ShowUnit,
)

_KINDS = {
    "application": ("application",),
    "container": ("machine",),
    "juju-container": ("juju-machine",),
    "juju-machine": ("juju-machine",),
    "juju-unit": ("juju-unit",),
    "machine": ("machine",),
    "model": ("model",),
    "saas": ("saas",),
    "unit": ("juju-unit", "workload"),
    "workload": ("workload",),
}


@Command(
    "<unit>...",
    MODEL,
    *output_flags("yaml", "json"),
    Flag("endpoint", "Only the relations of this endpoint", default=""),
    Flag(
        "related-unit",
        "Only this related unit's data",
        read=check_unit,
        default="",
        completes="unit",
    ),
    switch("app", "Only application data"),
)
def show_unit(args: Arguments) -> None:
    """Show units, with the data of their relations."""
    with Client.for_model(args.model) as client:
        filters = args.endpoint, args.related_unit, args.app
        units = {name: client.call(ShowUnit(name, *filters)) for name in args.words}
    show(args, {name: unit_document(unit, args.format) for name, unit in units.items()})


@Command("<id or application> [<application>]", MODEL, *output_flags("yaml", "json"))
def show_relation(args: Arguments) -> None:
    """Show a relation, with the data of each application and unit on both sides.

    An application may name its endpoint, as in db:sql. One is enough if only one relation fits.

    Examples:
        grigri show-relation web db
        grigri show-relation db:replicas
        grigri show-relation 3 --format json
    """
    with Client.for_model(args.model) as client:
        show(args, relation_document(client.call(ShowRelation(tuple(args.words)))))


@Command("<application>...", MODEL, *output_flags("yaml", "json"))
def show_application(args: Arguments) -> None:
    """Show applications."""
    with Client.for_model(args.model) as client:
        show(args, {name: _application(client.call(ShowApplication(name))) for name in args.words})


def _application(application: ApplicationDetails) -> Json:
    exposed = {
        endpoint: {"expose-to-cidrs": each.cidrs, "expose-to-spaces": each.spaces}
        for endpoint, each in application.exposed.items()
    }
    return {
        **without_blanks({"channel": application.channel, "exposed-endpoints": exposed}),
        "charm": application.charm,
        "base": str(application.base),
        "constraints": application.constraints.as_document(),
        "principal": not application.subordinate,
        "exposed": bool(exposed),
        "remote": application.remote,
        "life": application.life,
        "endpoint-bindings": application.bindings,
    }


def _history_type(text: str) -> str:
    if text not in _KINDS:
        raise Invalid(f"unknown type {quoted(text)}", cure=f"use {', '.join(_KINDS)}")
    return text


def _kinds(entity: str, history_type: str | None) -> tuple[str, ...]:
    if history_type == "model":
        return _KINDS["model"]
    if not entity:
        raise Misuse("entity name is missing", cure="name a unit, a machine or an application")
    if history_type == "saas":
        return _KINDS["saas"]
    own = (
        ("juju-machine", "machine")
        if is_machine(entity)
        else _KINDS["unit" if "/" in entity else "application"]
    )
    if history_type and not set(_KINDS[history_type]) <= set(own):
        cure = f"use --type {' or '.join(own)}"
        raise Misuse(f"{quoted(entity)} has no history of type {history_type}", cure=cure)
    return _KINDS[history_type] if history_type else own


def _date(text: str) -> float:
    try:
        return datetime.strptime(f"{text}Z", "%Y-%m-%d%z").timestamp()
    except ValueError:
        raise Invalid(f"{quoted(text)} is not a date", cure="write it like 2030-01-31") from None


@Command(
    "[<entity>]",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    UTC,
    Flag("type", f"Which statuses ({'|'.join(_KINDS)})", read=_history_type),
    Flag("n", "Only the last so many (default 20)", read=count),
    Flag("days", "Only those of the last so many days", read=count),
    Flag("from-date", "Only those from this date on, in UTC", read=_date),
    completes={"entity": ENTITY},
)
def show_status_log(args: Arguments) -> None:
    """Show the past statuses of a unit, a machine, an application, a consumed offer or the model.

    Examples:
        grigri show-status-log web/0
        grigri show-status-log 0/lxd/0 --type juju-machine
        grigri show-status-log --type model
    """
    if sum(map(bool, (args.n, args.days, args.from_date))) > 1:
        raise Misuse("-n, --days and --from-date cannot be given together")
    entity, utc = args.word(0) or "", wants_utc(args)
    kinds = _kinds(entity, args.type)
    after = args.from_date or (time.time() - args.days * 86400 if args.days else 0)
    last = None if args.days or "from_date" in args.given else args.n or 20
    with Client.for_model(args.model) as client:
        events = client.call(ShowStatusLog(entity, kinds, last, after))
    if args.type in ("container", "juju-container"):
        events = [replace(each, kind=args.type) for each in events]
    listed = [
        {"status": e.state, "message": e.message, "since": rfc3339(e.since), "type": e.kind}
        for e in events
    ]
    rows = [(date_and_time(e.since, utc), e.kind, e.state, abridged(e.message)) for e in events]
    show(args, listed, lambda: table(("Time", "Type", "Status", "Message"), rows))
    if not args.n and len(events) == last:
        terminal.note(f"These are the last {last}; add -n or --days to see earlier ones")
