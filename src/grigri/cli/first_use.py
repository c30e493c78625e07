"""Automatic bootstrap: with no controller registered, adding something makes the local one."""

import os

from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import controller_from_environment, split_model
from grigri.domain.errors import NotFound

FIRST_CONTROLLER = "local"
FIRST_MODEL = "default"


def ensure_controller(
    wanted: str | None, model: str | None = FIRST_MODEL, *, dry_run: bool = False
) -> None:
    """Nothing is made for a command that names some other controller: it would fail anyway."""
    files = ClientFiles()
    if (wanted or controller_from_environment()) not in ("", FIRST_CONTROLLER):
        return
    if files.controllers() and files.current_controller():
        return
    if dry_run:
        if files.controllers():
            return
        raise NotFound(
            "cannot plan: there is no controller, and a dry run starts none",
            cure="run 'grigri bootstrap local', then 'grigri add-model default'",
        )
    from grigri.cli.signals import undoing_on_termination
    from grigri.installer.bootstrap import bootstrap_lock, create_controller

    with bootstrap_lock(files), undoing_on_termination():
        if not files.controllers():
            terminal.progress("Starting a controller on this host")
            create_controller(files, FIRST_CONTROLLER, model=model)
            terminal.note(f'Created controller "{FIRST_CONTROLLER}" on this host')


def model_client(flag: str | None, *, dry_run: bool = False) -> Client:
    controller, model = split_model(flag or os.environ.get("JUJU_MODEL", ""))
    if model.removeprefix("admin/") in ("", FIRST_MODEL):
        ensure_controller(controller, dry_run=dry_run)
    return Client.for_model(flag)
