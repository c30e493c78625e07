"""Asking before something is destroyed, as Juju 3.6 asks."""

import contextlib
from collections.abc import Iterable

from grigri.cli.command import Arguments
from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError, Misuse, Unsupported
from grigri.wire.models import GetModelConfig
from grigri.wire.requests import Outcome, Request


def check_force_flags(args: Arguments) -> None:
    if args.no_wait and not args.force:
        raise Misuse("--no-wait without --force is not valid")


def confirm_removal(
    args: Arguments, client: Client, request: Request[Outcome], kind: str, names: Iterable[str]
) -> None:
    """Ask for a yes, unless --no-prompt, --dry-run or the model's `mode` says not to."""
    if args.no_prompt or args.dry_run:
        return
    mode = client.call(GetModelConfig()).get("mode")
    if mode and "requires-prompts" not in str(mode.value):
        return
    steps = [f"remove {kind} {name}" for name in names]
    with contextlib.suppress(Unsupported):  # A controller may be too old for a dry run.
        found = client.plan(request)
        steps += [*found.changes, *found.consequences]
    plan = "".join(f"will {one_line(step)}\n" for step in dict.fromkeys(steps))
    answer = terminal.ask(
        f"WARNING This command will perform the following actions:\n{plan}\nContinue [y/N]? "
    )
    if answer.lower() not in ("y", "yes"):
        raise GrigriError(f"{kind} removal: aborted")


def confirm_name(args: Arguments, kind: str, name: str, contents: str) -> None:
    """Ask for the name of the model or controller, unless --no-prompt says not to."""
    if args.no_prompt:
        return
    terminal.warn(f'This command will destroy the "{name}" {kind} and {contents}.')
    if terminal.ask(f"\nTo continue, enter the name of the {kind} to be destroyed: ") != name:
        raise GrigriError(f"{kind} destruction: aborted", cure=f'the answer was not "{name}"')
