"""dashboard: the controller's live page, on a port of this host."""

import html
import os
import tempfile
import threading
import webbrowser
from contextlib import suppress
from urllib.parse import urlencode

from grigri.cli.command import MODEL, Arguments, Command, count
from grigri.cli.dashboard.tickets import TICKET_SECONDS
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_model
from grigri.domain.errors import Invalid
from grigri.domain.flags import Flag, switch
from grigri.wire.models import ShowModel

_LAST_PORT = 65535


def _port(text: str) -> int:
    if (port := count(text)) > _LAST_PORT:
        raise Invalid(f"{port} is not a port", cure=f"give a number up to {_LAST_PORT}")
    return port


@Command(
    "",
    MODEL,
    Flag("port", "Local port; 0 takes a free one (default 31666)", read=_port, default=31666),
    switch("hide-credential", "Print a link that asks for a password, not one that logs in"),
    switch("browser", "Open the page in the web browser too"),
)
def dashboard(args: Arguments) -> None:
    """Serve a live page of the model on this host, until interrupted.

    The link that it prints logs you in, once.

    Examples:
        grigri dashboard --browser
        grigri dashboard -m shop --port 8080 --hide-credential
    """
    from grigri.cli.dashboard.relay import Relay

    files, controller, model = _reach(args.model)
    with Relay(files, controller, args.port) as relay, tempfile.TemporaryDirectory() as folder:

        def link(*, logs_in: bool) -> str:
            ticket = {"ticket": relay.tickets.issue()} if logs_in else {}
            return f"{relay.url}#{urlencode({'model': model} | ticket, safe='/')}"

        terminal.write(link(logs_in=not args.hide_credential) + "\n")
        if not args.hide_credential:
            terminal.note(f"The link logs you in once, within {TICKET_SECONDS // 60} minutes.")
        terminal.note("Press Ctrl-C to stop.")
        if args.browser:
            # A browser that runs in the terminal would hold this thread, and so its own page.
            threading.Thread(target=_open, args=(link(logs_in=True), folder), daemon=True).start()
        with suppress(KeyboardInterrupt):
            relay.serve_forever()


def _reach(model: str | None) -> tuple[ClientFiles, str, str]:
    """Fails here, not in the browser, if the login does not work over TLS as the relay's must."""
    files = ClientFiles()
    controller, chosen = choose_model(files, model)
    with Client(files, controller, chosen, account=files.account(controller)) as client:
        return files, controller, client.call(ShowModel()).full_name


def _open(link: str, private_folder: str) -> None:
    """By way of a file, since every user of the host can read the browser's arguments."""
    path = os.path.join(private_folder, "dashboard.html")
    with open(path, "w") as file:
        file.write(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
    if not webbrowser.open(f"file://{path}"):
        terminal.warn("cannot open a web browser; open the link yourself")
