"""Commands that inject faults, and list and clear them."""

from typing import get_args

from grigri.cli.changes import submit_to_model
from grigri.cli.command import (
    DRY_RUN,
    MODEL,
    UTC,
    Arguments,
    Command,
    count,
    duration,
    output_flags,
)
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.times import date_and_time
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import Json, hyphenated
from grigri.domain.errors import Misuse, quoted
from grigri.domain.faults import DEFAULT_SECONDS, Fault, FaultKind
from grigri.domain.flags import Flag, switch
from grigri.domain.names import natural_order
from grigri.wire.faults import ClearFaults, FaultInfo, InjectFault, ListFaults

_HEADERS = ("Target", "Fault", "Expires", "Triggered")


@Command(
    "<fault> <unit or application>...",
    MODEL,
    Flag("hook", "Only hooks of this name, which may have * in it", default="*"),
    switch("every", "Repeat or kill every such hook, and not only each unit's next"),
    Flag("at-call", "Kill the hook at this call of a hook tool, from 1", read=count, default=0),
    Flag("seed", "The same seed shuffles the same way", read=count, default=0),
    Flag("duration", "When it clears itself (default 10m)", read=duration, default=DEFAULT_SECONDS),
    DRY_RUN,
)
def inject_fault(args: Arguments) -> None:
    """Make something happen to a unit's hooks that can happen under Juju, but seldom does.

    An application stands for each of its units, and for those that are added later.

        repeat-hook    The next hook runs and its writes are committed, as if its agent then died
                       before recording that. It runs again at once.
        kill-hook      The next hook is killed, as if its agent died: at --at-call, or else at its
                       very end. Its writes are lost, and it runs again at once.
        hold-hooks     The unit stops before its next hook, until clear-faults. It still enters
                       relations, so others see it join with no data. 'wait' passes over it.
        shuffle-hooks  Where Juju leaves the order of pending hooks open, --seed picks it.

    Examples:
        grigri inject-fault repeat-hook web --hook install && grigri add-unit web
        grigri inject-fault kill-hook db/0 --at-call 3 && grigri config db port=5433
        grigri inject-fault hold-hooks db --hook '*-relation-*' && grigri integrate web db
        grigri inject-fault shuffle-hooks web db --seed 7
    """
    name, *targets = args.words
    kinds: tuple[FaultKind, ...] = get_args(FaultKind)
    if (kind := next((each for each in kinds if each == name), None)) is None:
        raise Misuse(f"unknown fault {quoted(name)}", cure=f"use {', '.join(kinds)}")
    fault = Fault(kind, args.hook, args.every, args.at_call, args.seed)
    submit_to_model(args, InjectFault(tuple(targets), fault, args.duration))


@Command("[<unit or application>...]", MODEL, DRY_RUN)
def clear_faults(args: Arguments) -> None:
    """Clear injected faults, and let held hooks run. With no names, clear all of the model's.

    Examples:
        grigri clear-faults && grigri wait
        grigri clear-faults db
    """
    submit_to_model(args, ClearFaults(tuple(args.words)))


@Command("", MODEL, *output_flags("tabular", "json", "yaml"), UTC)
def faults(args: Arguments) -> None:
    """List the model's injected faults, with the hook that each last repeated or killed."""
    with Client.for_model(args.model) as client:
        found = client.call(ListFaults())
    rows = [
        (each.target, str(each.fault), date_and_time(each.expires, utc=args.utc), _triggered(each))
        for each in found
    ]
    if rows or args.format != "tabular":
        show(args, [_document(each, args.utc) for each in found], lambda: table(_HEADERS, rows))
    else:
        terminal.note("No faults are injected.")


def _triggered(info: FaultInfo) -> str:
    units = sorted(info.triggered, key=natural_order)
    return ", ".join(f"{info.triggered[unit]} on {unit}" for unit in units)


def _document(info: FaultInfo, utc: bool) -> Json:
    return {
        "target": info.target,
        **hyphenated(info.fault),
        "expires": date_and_time(info.expires, utc=utc),
        "triggered": info.triggered,
    }
