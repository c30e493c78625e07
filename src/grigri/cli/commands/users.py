"""Commands that add, show, disable and remove users, and change their passwords."""

from grigri.cli.command import CONTROLLER, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.prompts import read_new_password, read_password
from grigri.cli.render.times import exact_time, time_ago
from grigri.cli.render.users import (
    grantee_documents,
    grantee_table,
    user_document,
    user_table,
)
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.config.invitations import Invitation
from grigri.domain.access import check_user
from grigri.domain.errors import GrigriError
from grigri.domain.flags import switch
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.models import ShowModel
from grigri.wire.users import (
    AddUser,
    DisableUser,
    EnableUser,
    ListUsers,
    RemoveUser,
    ResetPassword,
    SetPassword,
    ShowUser,
    new_invitation,
    new_token,
)

_EXACT_TIME = switch("exact-time", "Show full timestamps")


@Command("<user name> [<display name>]", CONTROLLER)
def add_user(args: Arguments) -> None:
    """Add a user, and print the command with which they register.

    That command works once, within seven days.

    Examples:
        grigri add-user ops "Operations team"
    """
    name, display_name = check_user(args.words[0]), args.word(1) or ""
    with Client.for_controller(args.controller) as client:
        invitation = _invitation(client, name)
        client.call(AddUser(name, invitation.token, display_name))
    title = f"{display_name} ({name})" if display_name else name
    terminal.write(
        f'User "{title}" added\nPlease send this command to {name}:\n'
        f"    {terminal.program} register {invitation.text()}\n\n"
        f'"{title}" has not been granted access to any models. '
        f'You can use "{terminal.program} grant" to grant access.\n'
    )


@Command(
    "[<model name>]",
    CONTROLLER,
    *output_flags("tabular", "json", "yaml"),
    switch("all", "Include disabled users"),
    _EXACT_TIME,
    alias="list-users",
)
def users(args: Arguments) -> None:
    """List the controller's users, or a model's."""
    time = exact_time if args.exact_time else time_ago
    if model := args.word(0):
        prefix = f"{args.controller}:" if args.controller else ""
        with Client.for_model(prefix + model) as client:
            granted = client.call(ShowModel()).users
        document = grantee_documents(granted, time)
        show(args, document, lambda: grantee_table(granted, _own_name(client), time))
        return
    with Client.for_controller(args.controller) as client:
        found = client.call(ListUsers(args.all))
    heading = f"Controller: {client.controller}\n\n"
    documents = [user_document(user, time) for user in found]
    show(args, documents, lambda: heading + user_table(found, _own_name(client), time))


@Command("[<user name>]", CONTROLLER, *output_flags("yaml", "json"), _EXACT_TIME)
def show_user(args: Arguments) -> None:
    """Show a user, by default yourself."""
    with Client.for_controller(args.controller) as client:
        user = client.call(ShowUser(args.word(0) or ""))
    show(args, user_document(user, exact_time if args.exact_time else time_ago))


@Command(
    "[<user name>]",
    CONTROLLER,
    switch("reset", "End the password, and print a new registration command"),
    switch("no-prompt", "Read the password as one line of standard input"),
)
def change_user_password(args: Arguments) -> None:
    """Change a user's password, by default your own. Their other sessions end.

    Examples:
        grigri change-user-password
        grigri change-user-password ops --reset
    """
    with Client.for_controller(args.controller) as client:
        name = check_user(args.word(0) or _own_name(client))
        if args.reset:
            invitation = _invitation(client, name)
            terminal.report(client.call(ResetPassword(name, invitation.token)))
            terminal.quiet = False  # The string cannot be had again.
            terminal.note(
                f"Ask the user to run:\n     {terminal.program} register {invitation.text()}\n"
            )
            return
        if args.no_prompt:
            password = read_password("", no_prompt=True)
        else:
            password = read_new_password("new password: ", "type new password again: ")
        session = new_token(SESSION_PREFIX) if name == _own_name(client) else ""
        outcome = client.call(SetPassword(name, password, session))
    if session:
        account = client.files.account(client.controller)
        kept = {key: value for key, value in account.items() if key != "password"}
        client.files.set_account(client.controller, kept | {"session": session})
    terminal.report(outcome)


@Command("<user name>", CONTROLLER)
def disable_user(args: Arguments) -> None:
    """Shut a user out at once, and keep their password and grants."""
    with Client.for_controller(args.controller) as client:
        terminal.report(client.call(DisableUser(args.words[0])))


@Command("<user name>", CONTROLLER)
def enable_user(args: Arguments) -> None:
    """Let a disabled user in again."""
    with Client.for_controller(args.controller) as client:
        terminal.report(client.call(EnableUser(args.words[0])))


@Command("<user name>", CONTROLLER, switch("yes y no-prompt", "Do not ask for confirmation"))
def remove_user(args: Arguments) -> None:
    """Remove a user, with their password and grants. Their models stay."""
    name = check_user(args.words[0])
    with Client.for_controller(args.controller) as client:
        question = (
            f'WARNING This command will remove the user "{name}" from the "{client.controller}" '
            "controller, with all their grants.\n"
            "To shut them out for a while, use 'grigri disable-user'.\n\nContinue (y/N)? "
        )
        if not args.yes and terminal.ask(question).lower() not in ("y", "yes"):
            raise GrigriError("user deletion aborted")
        client.call(RemoveUser(name))
    terminal.write(f'User "{name}" removed\n')


def _invitation(client: Client, user: str) -> Invitation:
    details = client.files.controller(client.controller)
    addresses = tuple(details.get("api-endpoints") or ())
    return Invitation(user, client.controller, addresses, new_invitation())


def _own_name(client: Client) -> str:
    return str(client.files.account(client.controller).get("user", ""))
