"""Commands that create, list, restore and remove snapshots of local models."""

import os
import time

from grigri.cli.changes import show_plan
from grigri.cli.command import (
    CONTROLLER,
    DRY_RUN,
    MODEL,
    Arguments,
    Command,
    duration,
    output_flags,
)
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client import snapshots as api
from grigri.domain.documents import Json
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.times import rfc3339
from grigri.wire.model_snapshots import (
    CreateSnapshot,
    RemoveSnapshot,
    RestoreSnapshot,
    SnapshotInfo,
)

_TIMEOUT = Flag("timeout", "How long to wait (default 10m)", read=duration, default=600.0)
_NEVER_ASKS = switch("no-prompt", "Do not ask for confirmation, which this never does")


@Command("<name>", MODEL, _TIMEOUT, DRY_RUN)
def create_snapshot(args: Arguments) -> None:
    """Save a local model, with its machines' disks, its storage and its secrets.

    It waits for the model to settle. The machines are shut down for a moment, so their units run
    the start hook. The snapshot stays until it is removed, even if the model is destroyed.

    Examples:
        grigri create-snapshot deployed
    """
    with Client.for_model(args.model) as client:
        if args.dry_run:
            show_plan(args, client, CreateSnapshot(args.words[0]))
            return
        api.create_snapshot(client, args.words[0], timeout=args.timeout)
    terminal.note(f'Created snapshot "{args.words[0]}" of model "{client.model}"')


@Command("", MODEL, CONTROLLER, *output_flags("tabular", "json", "yaml"), alias="list-snapshots")
def snapshots(args: Arguments) -> None:
    """List the snapshots of every model, or of the one that -m names, with their age and size.

    A size counts all the disk space that a snapshot holds, some of which others may share.

    Examples:
        grigri snapshots
        grigri snapshots -m test --format json
    """
    with _client(args) as client:
        found = api.list_snapshots(client)
    headers = ("Name", "Model", "Machines", "Units", "Age", "Size", "State", "Message")
    rows = list(map(_row, found))
    show(args, list(map(_document, found)), lambda: table(headers, rows) if rows else "")
    if not found and args.format == "tabular":
        terminal.note("No snapshots; 'grigri create-snapshot NAME' makes one")


@Command("<name>", MODEL, CONTROLLER, _TIMEOUT, _NEVER_ASKS, DRY_RUN)
def restore_snapshot(args: Arguments) -> None:
    """Bring a model back to a snapshot, as after a reboot, even if it has been destroyed.

    All that was written since is lost, and machines and storage that were added since are
    destroyed. Who has access, and the model's history and logs, stay as they are. It returns when
    the model has settled.

    Without -m, it takes the current model's snapshot of that name, or else a destroyed model's.

    Examples:
        grigri restore-snapshot deployed
        grigri restore-snapshot deployed -m test --dry-run
    """
    with _client(args) as client:
        request = RestoreSnapshot(args.words[0], client.model, _current_model(client))
        if args.dry_run:
            show_plan(args, client, request)
            return
        change = client.call(request)
        terminal.report(change)
        api.await_restore(client, change, args.timeout)
        if client.controller == client.files.current_controller() and not _current_model(client):
            client.files.switch(client.controller, change.model)
    terminal.note(f'Restored model "{change.model}" to snapshot "{request.name}"')


@Command("<name>", MODEL, CONTROLLER, _TIMEOUT, _NEVER_ASKS, DRY_RUN)
def remove_snapshot(args: Arguments) -> None:
    """Delete a snapshot. Its model is not changed.

    Without -m, it takes the current model's snapshot of that name, or else a destroyed model's.

    Examples:
        grigri remove-snapshot deployed
    """
    with _client(args) as client:
        request = RemoveSnapshot(args.words[0], client.model, _current_model(client))
        if args.dry_run:
            show_plan(args, client, request)
            return
        api.await_job(client, client.call(request), args.timeout)
    terminal.note(f'Removed snapshot "{request.name}"')


def _client(args: Arguments) -> Client:
    """It has a model only if one was named."""
    if args.model and args.controller:
        raise Misuse("cannot mix --model and --controller", cure="write -m CONTROLLER:MODEL")
    if args.model or (os.environ.get("JUJU_MODEL") and not args.controller):
        return Client.for_model(args.model)
    return Client.for_controller(args.controller)


def _current_model(client: Client) -> str:
    return client.files.current_model(client.controller) or ""


def _row(each: SnapshotInfo) -> tuple[str, ...]:
    model = each.model + " (destroyed)" * bool(each.model and not each.model_exists)
    counts = str(each.machine_count), str(each.unit_count)
    age, size = _age(time.time() - each.created), _size(each.size_bytes)
    return each.name, model, *counts, age, size, each.state, abridged(each.message)


def _age(seconds: float) -> str:
    for length, unit in ((86400, "d"), (3600, "h"), (60, "m")):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return f"{max(int(seconds), 0)}s"


def _size(count: int) -> str:
    for length, unit in ((2**30, "GiB"), (2**20, "MiB")):
        if count >= length:
            return f"{count / length:.1f} {unit}"
    return f"{count / 2**10:.0f} KiB"


def _document(each: SnapshotInfo) -> Json:
    fields = {name.replace("_", "-"): value for name, value in vars(each).items()}
    age = max(int(time.time() - each.created), 0)
    return fields | {"created": rfc3339(each.created), "age-seconds": age}
