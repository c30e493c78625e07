"""Commands that guard a model against accidents by disabling other commands."""

from grigri.cli.changes import submit_quietly
from grigri.cli.command import CONTROLLER, DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.config.targets import split_model
from grigri.domain.command_sets import check_command_set
from grigri.domain.documents import hyphenated, without_blanks
from grigri.domain.flags import switch
from grigri.wire.access import (
    DisableCommands,
    EnableCommands,
    EnableDestroyController,
    ListDisabledCommands,
    ListProtectedModels,
)


@Command("<command set> [<message>...]", MODEL, DRY_RUN)
def disable_command(args: Arguments) -> None:
    """Disable a set of commands in a model.

    destroy-model stops destroy-model and destroy-controller. remove-object also stops the
    removal of applications, units, machines, relations, offers and storage. all stops every
    change.

    Examples:
        grigri disable-command remove-object "Frozen until the release"
    """
    request = DisableCommands(check_command_set(args.words[0]), " ".join(args.words[1:]))
    with Client.for_model(args.model) as client:
        submit_quietly(args, client, request)


@Command("<command set>", MODEL, DRY_RUN)
def enable_command(args: Arguments) -> None:
    """Enable destroy-model, remove-object or all again."""
    request = EnableCommands(check_command_set(args.words[0]))
    with Client.for_model(args.model) as client:
        submit_quietly(args, client, request)


@Command(
    "",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    switch("all", "List for all models"),
    alias="list-disabled-commands",
)
def disabled_commands(args: Arguments) -> None:
    """List the sets of commands that are disabled."""
    if args.all:
        with Client.for_controller(split_model(args.model or "")[0]) as client:
            models = client.call(ListProtectedModels())
        headers = ["Name", "Model UUID", "Owner", "Disabled commands"]
        rows = [[m.name, m.model_uuid, m.owner, ", ".join(m.disabled_commands)] for m in models]
        found = [hyphenated(model) for model in models]
    else:
        with Client.for_model(args.model) as client:
            disabled = client.call(ListDisabledCommands())
        headers = ["Disabled commands", "Message"]
        rows = [[name, message] for name, message in disabled.items()]
        found = [without_blanks({"command-set": k, "message": v}) for k, v in disabled.items()]
    if not found and args.format == "tabular":
        terminal.note("No commands are currently disabled.")
    else:
        show(args, found, lambda: table(headers, rows))


@Command("", CONTROLLER)
def enable_destroy_controller(args: Arguments) -> None:
    """Enable every command in every model, so that the controller can be destroyed."""
    with Client.for_controller(args.controller) as client:
        client.call(EnableDestroyController())
