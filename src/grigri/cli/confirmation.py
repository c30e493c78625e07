"""Asking before something is destroyed, as Juju 3.6 asks."""

from collections.abc import Iterable

from grigri.cli.command import Arguments, Misuse
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import GrigriError
from grigri.wire.models import GetModelConfig


def check_force_flags(args: Arguments) -> None:
    if args.no_wait and not args.force:
        raise Misuse("--no-wait without --force is not valid")


def confirm_removal(args: Arguments, client: Client, kind: str, names: Iterable[str]) -> None:
    """Ask for a yes, unless --no-prompt, --dry-run or the model's `mode` says not to."""
    if args.no_prompt or args.dry_run:
        return
    mode = client.call(GetModelConfig()).get("mode")
    if mode and "requires-prompts" not in str(mode.value):
        return
    plan = "".join(f"will remove {kind} {name}\n" for name in names)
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
