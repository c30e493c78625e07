"""Prompts: confirmation before something is destroyed, as Juju 3.6 asks it, and passwords."""

import sys
from collections.abc import Iterable

from grigri.cli.changes import write_plan
from grigri.cli.command import Arguments
from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError, Invalid, Misuse
from grigri.wire.models import GetModelConfig
from grigri.wire.plans import Plan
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
    found = client.plan(request)
    steps = [*(f"remove {kind} {name}" for name in names), *found.changes, *found.consequences]
    plan = "".join(f"will {one_line(step)}\n" for step in dict.fromkeys(steps))
    answer = terminal.ask(
        f"WARNING This command will perform the following actions:\n{plan}\nContinue [y/N]? "
    )
    if answer.lower() not in ("y", "yes"):
        raise GrigriError(f"{kind} removal: aborted")


def confirm_plan(args: Arguments, plan: Plan, action: str) -> None:
    """Show a plan, and ask for a yes. One that is empty needs none."""
    if not plan.changes:
        return
    write_plan(args, plan)
    if terminal.ask("\nContinue [y/N]? ").lower() not in ("y", "yes"):
        raise GrigriError(f"{action}: aborted")


def confirm_name(args: Arguments, kind: str, name: str, contents: str) -> None:
    """Ask for the name of the model or controller, unless --no-prompt says not to."""
    if args.no_prompt:
        return
    terminal.warn(f'This command will destroy the "{name}" {kind} and {contents}.')
    if terminal.ask(f"\nTo continue, enter the name of the {kind} to be destroyed: ") != name:
        raise GrigriError(f"{kind} destruction: aborted", cure=f'the answer was not "{name}"')


def read_answer(prompt: str, *, secret: bool = False) -> str:
    """Empty at the end of the input. Spaces are part of a password, so only its line end goes."""
    if secret and sys.stdin.isatty():
        import getpass

        try:
            return getpass.getpass(prompt, sys.stderr)
        except EOFError:
            return ""
    sys.stderr.write(prompt)
    sys.stderr.flush()
    line = sys.stdin.readline()
    if prompt and not sys.stdin.isatty():
        sys.stderr.write("\n")
    try:
        return line.encode().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise Invalid("the answer is not UTF-8") from None


def read_password(prompt: str, *, no_prompt: bool = False) -> str:
    if no_prompt:
        terminal.note("reading password from stdin...")
    if password := read_answer("" if no_prompt else prompt, secret=True):
        return password
    raise Invalid("you must enter a password")


def read_new_password(prompt: str, again: str) -> str:
    password = read_password(prompt)
    if read_answer(again, secret=True) != password:
        raise Invalid("passwords do not match", cure="run the command again")
    return password
