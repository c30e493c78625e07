"""Making a change or, with --dry-run, showing its plan."""

from __future__ import annotations

from grigri.cli.output import show, show_verbatim
from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal
from grigri.client import Client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from grigri.cli.command import Arguments
    from grigri.domain.bases import Runtime
    from grigri.wire.plans import Plan
    from grigri.wire.requests import Outcome, Request


def submit(args: Arguments, client: Client, request: Request[Outcome]) -> None:
    if args.dry_run:
        show_plan(args, client, request)
    else:
        terminal.report(client.call(request))


def submit_to_model(args: Arguments, request: Request[Outcome]) -> None:
    with Client.for_model(args.model) as client:
        submit(args, client, request)


def submit_with_images(
    args: Arguments, client: Client, request: Request[Outcome], runtimes: Sequence[Runtime]
) -> None:
    """For a request whose machines will run these."""
    if missing := [runtime for runtime in runtimes if runtime.needs_image]:
        if args.dry_run:
            bases = ", ".join(sorted({str(runtime.base) for runtime in missing}))
            terminal.note(f"This would first download the image of {bases}")
        else:
            from grigri.client.images import download_images

            download_images(client, request, missing)
    submit(args, client, request)


def submit_quietly(args: Arguments, client: Client, request: Request[Any]) -> None:
    if args.dry_run:
        show_plan(args, client, request)
    else:
        client.call(request)


def show_plan(args: Arguments, client: Client, request: Request[Any]) -> None:
    write_plan(args, client.plan(request))


def write_plan(args: Arguments, plan: Plan) -> None:
    """A plan is text unless --format asks otherwise, whatever the command's default format is."""
    for warning in plan.warnings:
        terminal.warn(warning)
    lines = [*plan.changes, *(f"then {line}" for line in plan.consequences)]
    text = "".join(f"{one_line(line)}\n" for line in lines or ["no change"])
    if "format" in args.given and args.format in ("json", "yaml"):
        show(args, {name: list(each) for name, each in vars(plan).items()})
    elif "output" in args.given:
        show_verbatim(args, text)
    else:
        terminal.write(text)
