"""Commands that show and set what new machines must have."""

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.client import Client
from grigri.wire.machines import GetConstraints, SetConstraints

_OUTPUT = output_flags("constraints", "json", "yaml")


@Command("<application>", MODEL, *_OUTPUT)
def constraints(args: Arguments) -> None:
    """Show an application's constraints."""
    _show(args, args.words[0])


@Command("", MODEL, *_OUTPUT)
def model_constraints(args: Arguments) -> None:
    """Show the constraints of machines that are given none of their own."""
    _show(args, None)


@Command("<application> [<constraint>=<value>...]", MODEL, DRY_RUN)
def set_constraints(args: Arguments) -> None:
    """Replace an application's constraints, for the machines of units that are added later.

    Examples:
        grigri set-constraints db mem=8G cores=4
    """
    _set(args, args.words[0], args.words[1:])


@Command("[<constraint>=<value>...]", MODEL, DRY_RUN)
def set_model_constraints(args: Arguments) -> None:
    """Replace the model's constraints, for machines that are added later."""
    _set(args, None, args.words)


def _show(args: Arguments, application: str | None) -> None:
    with Client.for_model(args.model) as client:
        found = client.call(GetConstraints(application))
    show(args, found.as_document(), lambda: f"{found}\n")


def _set(args: Arguments, application: str | None, words: list[str]) -> None:
    submit_to_model(args, SetConstraints(" ".join(words), application))
