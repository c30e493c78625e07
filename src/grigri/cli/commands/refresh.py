"""refresh: a new charm for an application, once or at each save."""

from pathlib import Path

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command
from grigri.cli.flags import charms as flags
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.charm_sources import Located, PreparedCharm, download, local_path, upload
from grigri.domain.bases import parse_base
from grigri.domain.errors import GrigriError, Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.applications import ChooseRuntime, Refresh
from grigri.wire.resources import GetCharmSource


@Command(
    "<application>",
    MODEL,
    Flag("path", "A .charm file or a source folder"),
    Flag("switch", "Another charm, by its name or its path"),
    flags.CHANNEL,
    flags.REVISION,
    Flag("base", "Take the charm for this base, which new machines then run", read=parse_base),
    flags.CONFIG,
    flags.RESOURCE,
    flags.STORAGE,
    flags.BIND,
    switch("trust", "Let the charm use the cloud's credential", default=None),
    switch("force", "Allow an unlisted base, any LXD profile, or a space with no address"),
    switch("force-base force-series", "The same as --force"),
    switch("force-units", "Give units in error the new files at once"),
    switch("watch", "Refresh again at each save in the folder, until interrupted"),
    DRY_RUN,
)
def refresh(args: Arguments) -> None:
    """Give an application a new revision of its charm.

    Each unit runs upgrade-charm and then config-changed, and keeps the files that it made.

    Examples:
        grigri refresh postgresql --channel 14/edge
        grigri refresh web --path ./web.charm
        grigri refresh web --path ./web --watch
    """
    if args.path and args.switch:
        raise Misuse("--switch and --path cannot be specified together")
    if args.watch and args.dry_run:
        raise Misuse("--watch and --dry-run cannot be specified together")
    path = _path(args)
    if path:
        flags.refuse_flags(args, "channel revision", "a local charm")
    if args.watch and not (path and path.is_dir()):
        raise Misuse("--watch needs a source folder", cure="name one with --path")
    with Client.for_model(args.model) as client:
        if args.watch and path:
            _watch(client, args, path)
        else:
            _send(client, args, _prepare(client, args, path))


def _path(args: Arguments) -> Path | None:
    if args.path is None:
        return local_path(args.switch) if args.switch else None
    if not (args.path and Path(args.path).exists()):
        raise NotFound(f"no charm was found at {quoted(args.path, 400)}")
    return Path(args.path)


def _prepare(client: Client, args: Arguments, path: Path | None) -> PreparedCharm:
    current = client.call(GetCharmSource(args.words[0]))
    force = args.force or args.force_base
    wish = ChooseRuntime(
        base=str(args.base or current.base),
        force=force,
        application=args.words[0],
        changes_base=bool(args.base),
    )
    if path:
        located = Located(path)
    elif args.switch:
        located = download(client, args.switch, args.channel, args.revision, wish)
    elif origin := current.origin:
        reference = f"ch:{origin.arch}/{origin.name}"
        located = download(client, reference, args.channel or origin.channel, args.revision, wish)
    else:
        raise Invalid(f'"{args.words[0]}" runs a local charm', cure="give --path or --switch")
    return upload(client, located, wish, flags.text_pairs(args.resource))


def _send(client: Client, args: Arguments, charm: PreparedCharm) -> None:
    application = args.words[0]
    if charm.origin and not _changes_more(args):
        current = client.call(GetCharmSource(application))
        same_resources = all(
            name in current.resources and current.resources[name] in (None, given.revision)
            for name, given in charm.resources.items()
        )
        if current.origin == charm.origin and same_resources:
            terminal.note(f'charm "{charm.origin.name}": already up-to-date')
            return
    request = Refresh(
        application,
        charm.digest,
        origin=charm.origin,
        switch=bool(args.switch),
        force=args.force or args.force_base,
        force_units=args.force_units or args.watch,
        config=flags.settings(args, application),
        trust=args.trust,
        bindings=flags.bindings(args),
        storage=flags.text_pairs(args.storage),
        resources=charm.resources,
        base=str(args.base) if args.base else None,
    )
    submit(args, client, request)


def _changes_more(args: Arguments) -> bool:
    others = (args.config, args.resource, args.storage, args.bind, args.base, args.force_units)
    return any(others) or args.trust is not None


def _watch(client: Client, args: Arguments, folder: Path) -> None:
    from watchfiles import watch

    client.call(GetCharmSource(args.words[0]))  # No save would cure a wrong name.
    sent = None
    # The first round comes from a timeout, when the watch is in place, so no save is missed.
    saves = watch(folder, rust_timeout=200, yield_on_timeout=True)
    for number, changes in enumerate(saves):
        if number and not changes:
            continue
        try:
            charm = _prepare(client, args, folder)
            if (charm.digest, charm.resources) != sent:
                _send(client, args, charm)
                sent = (charm.digest, charm.resources)
        except (GrigriError, OSError) as error:
            terminal.warn(f"not refreshed: {error}")
        terminal.note(f"Watching {quoted(folder, 300)}; press Ctrl-C to stop")
