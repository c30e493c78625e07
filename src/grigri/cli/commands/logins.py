"""Commands that join and leave a controller. accounts.yaml gets a session, never a password."""

from contextlib import closing

from grigri.cli.command import CONTROLLER, NO_PROMPT, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.prompts import read_answer, read_new_password, read_password
from grigri.cli.render.text import one_line, plural
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.files import SSH_HOST_KEY, not_logged_in
from grigri.client.config.invitations import parse_invitation
from grigri.client.config.targets import choose_controller, choose_model
from grigri.client.models import find_models
from grigri.domain.access import check_user
from grigri.domain.documents import Json
from grigri.domain.errors import (
    Conflict,
    GrigriError,
    Misuse,
    NotFound,
    Unauthenticated,
    Unsupported,
    quoted,
)
from grigri.domain.flags import Flag, switch
from grigri.wire.connection import SESSION_PREFIX, Connection
from grigri.wire.models import ShowController
from grigri.wire.requests import send
from grigri.wire.users import Account, LogIn, LogOut, Register, new_token


@Command("<registration string>", switch("replace", "Replace this client's entry for it"))
def register(args: Arguments) -> None:
    """Join a controller with the string that add-user printed, and choose a password.

    It reads the password twice, and then a name for the controller.
    """
    files, invitation = ClientFiles(), parse_invitation(args.words[0])
    ca_cert = invitation.authority()
    password = read_new_password("Enter a new password: ", "Confirm password: ")
    name = _controller_name(files, invitation.controller, ca_cert, args.replace)
    session = new_token(SESSION_PREFIX)
    with closing(Connection(list(invitation.addresses), ca_cert=ca_cert)) as connection:
        account = send(connection, Register(invitation.user, invitation.token, password, session))
    known = files.controllers().get(name, {})
    details = {"api-endpoints": list(invitation.addresses), "ca-cert": ca_cert}
    kept = known if known.get("ca-cert") == ca_cert else {}
    files.add_controller(name, kept | details, _entry(account, session), {}, None)
    terminal.note(f"Initial password successfully set for {account.user}.")
    _finish_login(files, name, account.user)


@Command("<controller name>", NO_PROMPT)
def unregister(args: Arguments) -> None:
    """Make this client forget a controller, which goes on running."""
    files, name = ClientFiles(), args.words[0]
    files.controller(name)
    _check_can_forget(files, name)
    question = (
        f'This client will forget the controller "{name}", until you register it again.\n\n'
        "To continue, enter the name of the controller to be unregistered: "
    )
    if not args.no_prompt and terminal.ask(question) != name:
        raise GrigriError("unregistering controller: aborted", cure=f'the answer was not "{name}"')
    files.remove_controller(name)


@Command(
    "[<controller name>]",
    CONTROLLER,
    Flag("user u", "Log in as this user"),
    switch("no-prompt", "Read the password as one line of standard input"),
    lacks="trust",
)
def login(args: Arguments) -> None:
    """Log in to a controller that this client has registered, for 30 days.

    Examples:
        grigri login -u ops
        grigri login -u ops --no-prompt < password-file
    """
    files = ClientFiles()
    name = choose_controller(files, args.word(0) or args.controller)
    before = files.account(name)
    if not (args.user or before.get("user")) and args.no_prompt:
        raise Misuse("cannot deduce user", cure="pass --user with --no-prompt")
    user = check_user(args.user or before.get("user") or read_answer("Enter username: ").strip())
    if before.get("user", user) != user:
        raise Conflict(f"already logged in as {before['user']}", cure="run 'grigri logout' first")
    prompt = f"please enter password for {user} on {name}: "
    password = before.get("password") or read_password(prompt, no_prompt=args.no_prompt)
    session = new_token(SESSION_PREFIX)
    with Client(files, name, account={"user": user, "password": password}) as client:
        account = client.call(LogIn(session))
    files.set_account(name, before | _entry(account, session))
    _finish_login(files, name, user)


@Command("", CONTROLLER, switch("force", "Log out though the password is recorded only here"))
def logout(args: Arguments) -> None:
    """End this client's session with a controller."""
    files = ClientFiles()
    name = choose_controller(files, args.controller)
    account = files.account(name)
    if account.get("password") and not args.force:
        raise Conflict(
            "preventing account loss: the password may be recorded nowhere else",
            cure="run 'grigri change-user-password' first, or add --force",
        )
    if session := account.get("session"):
        _end_session(files, name, session)
    files.remove_account(name)
    if left := sum(bool(files.account(other)) for other in files.controllers()):
        terminal.note(f"Logged out. You are still logged into {plural(left, 'controller')}.")
    else:
        terminal.note("Logged out. You are no longer logged into any controllers.")


@Command("", *output_flags("tabular", "json", "yaml"))
def whoami(args: Arguments) -> None:
    """Print the current controller, model and user."""
    files = ClientFiles()
    controller = choose_controller(files)
    if not (user := files.account(controller).get("user")):
        raise not_logged_in(controller)
    try:
        model = {"model": choose_model(files)[1].removeprefix(f"{user}/")}
    except NotFound:
        model = {}
    lines = {"Controller:": controller, "Model:": model.get("model", "<no-current-model>")}
    text = "".join(f"{key:13}{one_line(it)}\n" for key, it in (lines | {"User:": user}).items())
    show(args, {"controller": controller, **model, "user": user}, lambda: text)


def _entry(account: Account, session: str) -> Json:
    return {"user": account.user, "session": session, "last-known-access": account.access}


def _controller_name(files: ClientFiles, suggested: str, ca_cert: str, replace: bool) -> str:
    """Every refusal comes before the invitation is spent."""
    known = files.controllers()
    same = [name for name in known if known[name].get("ca-cert") == ca_cert]
    if same and not replace:
        raise Conflict(
            f"this controller is already registered on this client as {quoted(same[0])}",
            cure="add --replace, or set GRIGRI_DATA to keep the two accounts apart",
        )
    default = next(iter(same), suggested)
    prompt = f"Enter a name for this controller [{one_line(default)}]: "
    name = read_answer(prompt).strip() or default
    files.hosted_folder(name)  # It refuses what cannot be a name.
    if name in known and not replace:
        raise Conflict(f'controller "{name}" already exists', cure="choose another name")
    if name in known and name not in same:
        _check_can_forget(files, name)
    if name in known and files.account(name).get("password"):
        raise Conflict(
            f'the password for controller "{name}" may be recorded nowhere else',
            cure="run 'grigri change-user-password' or 'grigri logout --force' first",
        )
    return name


def _check_can_forget(files: ClientFiles, name: str) -> None:
    is_installed = SSH_HOST_KEY in files.controller(name)
    if files.is_hosted(name) or files.is_launched(name) or is_installed:
        raise Unsupported(
            f'only this client can release what controller "{name}" runs on',
            cure="use 'grigri logout' to leave it running, or 'grigri destroy-controller' to "
            "destroy it with its machines and their data",
        )


def _end_session(files: ClientFiles, name: str, session: str) -> None:
    try:
        with Client(files, name) as client:
            client.call(LogOut(session))
    except Unauthenticated:
        return
    except GrigriError as error:
        terminal.warn(f"the session is forgotten here, but was not ended: {error.cause}")


def _finish_login(files: ClientFiles, name: str, user: str) -> None:
    with Client(files, name) as client:
        info, found = client.call(ShowController()), find_models(client)
    place = {"cloud": info.cloud, "region": info.region}
    files.update_controller(name, {"uuid": info.uuid, "agent-version": info.agent_version} | place)
    models = {model.full_name: model.uuid for model in found}
    files.replace_models(name, models)
    if files.current_model(name) not in models:
        files.forget_current_model(name)
    files.switch(name, next(iter(models)) if len(models) == 1 else None)
    terminal.note(f'\nWelcome, {user}. You are now logged into "{name}".\n')
    if current := files.current_model(name):
        terminal.note(f'Current model set to "{current}".')
    elif models:
        choices = "".join(f"\n  - grigri switch {it.removeprefix(f'{user}/')}" for it in models)
        terminal.note(f"There are {len(models)} models available. Select one of them:{choices}")
    else:
        terminal.note("There are no models available. Ask a model's admin for 'grigri grant'.")
