"""Commands that list, add, move and remove storage."""

from grigri.cli.changes import submit_to_model
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.flags.settings import read_pairs
from grigri.cli.output import show
from grigri.cli.render.storage import directives_table, storage_table
from grigri.cli.render.times import date_and_time, format_times
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.documents import Json
from grigri.domain.errors import Misuse, NotFound, quoted
from grigri.domain.flags import switch
from grigri.domain.names import check_machine
from grigri.wire.status_document import storage_document
from grigri.wire.storage import (
    AddStorage,
    AttachStorage,
    DetachStorage,
    GetStorageDirectives,
    ListStorage,
    RemoveStorage,
    SetStorageDirectives,
    StorageInfo,
)


@Command(
    "[<machine>...]",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    switch("filesystem", "List only filesystems"),
    switch("volume", "List only block devices, and the filesystems on them"),
    alias="list-storage",
)
def storage(args: Arguments) -> None:
    """List the storage of the model.

    With --filesystem or --volume, machines may be named, and only theirs is listed.
    """
    if args.filesystem and args.volume:
        raise Misuse("--filesystem and --volume cannot be used together")
    if args.words and not (args.filesystem or args.volume):
        raise Misuse("machines can be named only with --filesystem or --volume")
    machines = set(map(check_machine, args.words))
    listed = [
        each
        for each in _fetch(args, ())
        if (each.on_device or not args.volume) and (each.kind != "block" or not args.filesystem)
    ]
    listed = [each for each in listed if each.machine in machines or not machines]
    show(args, _document(listed), lambda: storage_table(listed))
    if not listed and args.format == "tabular":
        terminal.note("No storage to display.")


@Command("<storage>...", MODEL, *output_flags("yaml", "json"))
def show_storage(args: Arguments) -> None:
    """Show storage in detail.

    Examples:
        grigri show-storage data/0
    """
    show(args, _document(_fetch(args, tuple(args.words)))["storage"])


@Command("<unit> <name[=directive]>...", MODEL, DRY_RUN)
def add_storage(args: Arguments) -> None:
    """Add storage to a unit.

    A directive has a pool, a count and a size. The count is 1 by default, and the others are the
    application's.

    Examples:
        grigri add-storage db/0 logs
        grigri add-storage db/0 data=tmpfs,2,100M
    """
    directives: dict[str, str] = {}
    for word in args.words[1:]:
        name, _, directive = word.partition("=")
        if name in directives:
            raise Misuse(f"the storage {quoted(name)} is given more than once")
        directives[name] = directive
    submit_to_model(args, AddStorage(args.words[0], directives))


@Command("<unit> <storage>...", MODEL, DRY_RUN)
def attach_storage(args: Arguments) -> None:
    """Attach detached storage to a unit.

    Examples:
        grigri attach-storage db/1 data/0
    """
    submit_to_model(args, AttachStorage(args.words[0], tuple(args.words[1:])))


@Command("<storage>...", MODEL, DRY_RUN, lacks="force")
def detach_storage(args: Arguments) -> None:
    """Detach storage from its unit, and keep its content."""
    submit_to_model(args, DetachStorage(tuple(args.words)))


@Command(
    "<storage>...",
    MODEL,
    switch("force", "Detach it first, if it is attached"),
    switch("no-destroy", "Leave the volume in the cloud"),
    DRY_RUN,
)
def remove_storage(args: Arguments) -> None:
    """Remove storage from the model, and destroy its content."""
    request = RemoveStorage(tuple(args.words), args.force, not args.no_destroy)
    submit_to_model(args, request)


@Command(
    "<application> [<name>[=<directive>]...]",
    MODEL,
    *output_flags("tabular", "json", "yaml"),
    DRY_RUN,
    lacks="color file no-color",
)
def application_storage(args: Arguments) -> None:
    """Show or change the storage that an application's new units get.

    A directive has a pool, a count and a size. What it leaves out stays as it is.

    Examples:
        grigri application-storage db
        grigri application-storage db data=lxd,10G
    """
    application, *words = args.words
    if any("=" in word for word in words):
        submit_to_model(args, SetStorageDirectives(application, read_pairs(words)))
    elif len(words) > 1:
        raise Misuse("only one storage can be named", cure="name none to see them all")
    elif args.dry_run:
        raise Misuse("--dry-run needs a change", cure="give one as <name>=<directive>")
    else:
        _show_directives(args, application, words[0] if words else None)


def _show_directives(args: Arguments, application: str, name: str | None) -> None:
    with Client.for_model(args.model) as client:
        found = client.call(GetStorageDirectives(application))
    if name is not None:
        if name not in found:
            declared = ", ".join(sorted(found)) or "none"
            raise NotFound(f"storage {quoted(name)} not found", cure=f"the charm has {declared}")
        found = {name: found[name]}
    # Juju's keys have capitals in JSON only.
    keys = ("Pool", "Size", "Count") if args.format == "json" else ("pool", "size", "count")
    document = {
        storage: dict(zip(keys, (each.pool, each.size_mib, each.count), strict=True))
        for storage, each in sorted(found.items())
    }
    show(args, document, lambda: directives_table(found))


def _fetch(args: Arguments, ids: tuple[str, ...]) -> list[StorageInfo]:
    with Client.for_model(args.model) as client:
        return client.call(ListStorage(ids))


def _document(listed: list[StorageInfo]) -> Json:
    return format_times(storage_document(listed), lambda seconds: date_and_time(seconds, False))
