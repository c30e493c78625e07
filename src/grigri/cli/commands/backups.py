"""create-backup and restore-backup."""

import time

from grigri.cli.command import CONTROLLER, MODEL, Arguments, Command
from grigri.cli.flags.database import read_database_url
from grigri.cli.render.text import one_line
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_model
from grigri.domain.errors import GrigriError, Misuse, Unavailable, failing_to
from grigri.domain.flags import Flag, switch
from grigri.hosting.backup_archive import FORMAT
from grigri.installer.backups import add_backup, download_backup, read_backup
from grigri.wire.backups import Manifest


@Command(
    "[<notes>]",
    MODEL,
    CONTROLLER,
    Flag("filename", "Download to this file"),
    lacks="no-download",
)
def create_backup(args: Arguments) -> None:
    """Save all that a controller holds in one file, while it goes on serving.

    The file holds every secret and cloud credential, with the key to them, so only its owner may
    read it. Its name is juju-backup-DATE-TIME.tar.gz unless one is given.

    Examples:
        grigri create-backup
        grigri create-backup "before the move" --filename dev.tar.gz
    """
    if args.filename == "":
        raise Misuse("missing filename")
    if args.model and args.controller:
        raise Misuse("give either --model or --controller")
    files, notes = ClientFiles(), args.word(0) or ""
    name = choose_model(files, args.model)[0] if args.model else args.controller
    with Client.for_controller(name, files) as client, failing_to("create a backup"):
        if path := args.filename:
            manifest = download_backup(client, path, notes)
        else:
            path, manifest = add_backup(client, "", notes)
    if not terminal.quiet:
        terminal.write(_described(manifest))
    terminal.note(f"Downloaded to {path}")


@Command(
    "<file>",
    CONTROLLER,
    Flag("database", "Move the store to PostgreSQL: a URL, or @FILE that holds one"),
    switch("no-prompt yes y", "Do not ask for confirmation"),
)
def restore_backup(args: Arguments) -> None:
    """Turn a controller into the one that a backup was taken of.

    It is the current controller unless one is named, and one that does not exist is made on this
    host. Running agents reconnect. If the backup's controller is known under another name, it is
    stopped for good and its machines are taken over. It first names each controller that it would
    roll back, overwrite or stop, and asks.

    Examples:
        grigri restore-backup dev.tar.gz
        grigri restore-backup dev.tar.gz -c new
        grigri restore-backup dev.tar.gz --database postgresql://grigri@db.example.com/grigri
    """
    from grigri.installer.restoring import Restore

    files, path, database = ClientFiles(), args.words[0], read_database_url(args.database)
    with failing_to("restore the backup"):
        manifest = read_backup(path)
        restore = Restore(files, path, manifest, args.controller, database)
        _confirm(args, restore.losses(), restore.undone_changes(), manifest)
        restored = restore.run(terminal.progress)
    for warning in restored.warnings:
        terminal.warn(warning)
    terminal.note(f'Restored controller "{restore.name}" to {_when(manifest)}')
    terminal.note("Run 'grigri audit' to find machines that were added or removed after that")
    if restored.left:
        raise Unavailable(
            "the backup is restored, but for the controller that it overwrote grigri cannot clear "
            + "; ".join(restored.left),
            cure="remove by hand whatever is left there",
        )


def _confirm(
    args: Arguments, losses: dict[str, str], changes: list[str], manifest: Manifest
) -> None:
    if not losses:
        return
    terminal.warn(f"This restore undoes every change since {_when(manifest)}.")
    for name, loss in losses.items():
        terminal.warn(f'Controller "{name}" {loss}.')
    for change in changes:
        terminal.warn(f"{change}.")
    for name in () if args.no_prompt else losses:
        if terminal.ask(f'\nTo continue, enter the name of the controller "{name}": ') != name:
            raise GrigriError("aborted", cure=f'the answer was not "{name}"')


def _described(manifest: Manifest) -> str:
    facts = {
        "backup format version": FORMAT,
        "grigri version": manifest.release,
        "controller UUID": manifest.uuid,
        "models": len(manifest.models),
        "started": _when(manifest),
        "notes": one_line(manifest.notes),
    }
    return "".join(f"{f'{name}:':<23}{value}".rstrip() + "\n" for name, value in facts.items())


def _when(manifest: Manifest) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(manifest.created))
