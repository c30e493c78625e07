"""Making a change or, with --dry-run, showing its plan."""

from __future__ import annotations

from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from grigri.cli.command import Arguments
    from grigri.client import Client
    from grigri.wire.requests import Outcome, Request


def submit(args: Arguments, client: Client, request: Request[Outcome]) -> None:
    if args.dry_run:
        show_plan(client, request)
    else:
        terminal.report(client.call(request))


def submit_quietly(args: Arguments, client: Client, request: Request[Any]) -> None:
    if args.dry_run:
        show_plan(client, request)
    else:
        client.call(request)


def show_plan(client: Client, request: Request[Any]) -> None:
    plan = client.plan(request)
    for warning in plan.warnings:
        terminal.warn(warning)
    lines = [*plan.changes, *(f"then {line}" for line in plan.consequences)]
    terminal.write("".join(f"{one_line(line)}\n" for line in lines or ["no change"]))
