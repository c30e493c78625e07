"""refresh: a new charm for an application, once or at each save."""

from pathlib import Path

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command
from grigri.cli.flags import charms as flags
from grigri.cli.flags.rollouts import NO_WAIT, ROLLOUT_FLAGS, rollout_policy
from grigri.cli.following.rollouts import following_rollouts
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.client.charms.charm_sources import (
    Located,
    PreparedCharm,
    download,
    is_revision,
    local_path,
    upload,
)
from grigri.client.charms.kept_revisions import kept_charm, kept_url, names_kept_charm
from grigri.domain.bases import parse_base
from grigri.domain.errors import GrigriError, Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.rollouts.policy import RolloutPolicy
from grigri.wire.applications import ChooseRuntime, Refresh
from grigri.wire.requests import Outcome, Request
from grigri.wire.resources import CharmSource, GetCharmSource
from grigri.wire.rollouts import AbortRollout, PauseRollout, ResumeRollout, RollBack

_FLAGS_WITH = {"rollback": ROLLOUT_FLAGS, "pause": (), "resume": (NO_WAIT,), "abort": (NO_WAIT,)}


@Command(
    "<application>",
    MODEL,
    Flag("path", "A .charm file or a source folder"),
    Flag("switch", "Another charm, by its name, its path or its URL in the model"),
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
    switch("watch", "Refresh at each save in the folder, and show the hooks, until interrupted"),
    *ROLLOUT_FLAGS,
    switch("pause", "Stop the application's rollout where it is"),
    switch("resume", "Continue a paused rollout, and follow it"),
    switch("abort", "End a rollout, and put its units back a batch at a time"),
    switch("rollback", "Return to the previous charm and resources, and retry failed hooks"),
    DRY_RUN,
)
def refresh(args: Arguments) -> None:
    """Give an application a new revision of its charm.

    Each unit runs upgrade-charm and then config-changed, and keeps the files that it made.

    With --rolling, the controller refreshes a batch of units at a time, and the leader last. If a
    batch does not become healthy, it puts the changed units back, and this command fails.

    The controller keeps an application's last five revisions, with their resources. --switch
    takes their names as history and export-bundle print them, and --revision their numbers.

    Examples:
        grigri refresh postgresql --channel 14/edge
        grigri refresh web --path ./web.charm
        grigri refresh web --path ./web --watch
        grigri refresh web --path ./web --rolling --check 'curl -fsS localhost:8080/health'
        grigri refresh web --rollback
        grigri refresh web --switch local:web-3
    """
    verbs = {
        "rollback": args.rollback,
        "pause": args.pause,
        "resume": args.resume,
        "abort": args.abort,
    }
    if verb := next(filter(verbs.get, verbs), None):
        _steer(args, verb)
        return
    if args.path and args.switch:
        raise Misuse("--switch and --path cannot be specified together")
    if args.watch and (args.dry_run or args.rolling):
        other = "--dry-run" if args.dry_run else "--rolling"
        raise Misuse(f"--watch and {other} cannot be specified together")
    rolling, path = rollout_policy(args), _path(args)
    if path:
        flags.refuse_flags(args, "channel revision", "a local charm")
    if args.watch and not (path and path.is_dir()):
        raise Misuse("--watch needs a source folder", cure="name one with --path")
    with Client.for_model(args.model) as client:
        if args.watch and path:
            _watch(client, args, path)
            return
        charm = _prepare(client, args, path)
        with following_rollouts(args, client, args.words if rolling else ()):
            _send(client, args, charm, rolling)


def _steer(args: Arguments, verb: str) -> None:
    """What takes no charm: a rollback, or a change to a rollout."""
    allowed = {verb, MODEL.key, DRY_RUN.key, *(flag.key for flag in _FLAGS_WITH[verb])}
    for flag in refresh.flags:
        if flag.key in args.given - allowed:
            raise Misuse(f"--{verb} and --{flag.names[0]} cannot be specified together")
    name = args.words[0]
    rolling = rollout_policy(args) if verb == "rollback" else None
    requests: dict[str, Request[Outcome]] = {
        "rollback": RollBack(name, rolling),
        "pause": PauseRollout(name),
        "resume": ResumeRollout(name),
        "abort": AbortRollout(name),
    }
    with Client.for_model(args.model) as client:
        followed = [name] if rolling or verb in ("resume", "abort") else []
        with following_rollouts(args, client, followed, aborts=verb == "abort"):
            submit(args, client, requests[verb])


def _path(args: Arguments) -> Path | None:
    if names_kept_charm(args.path or args.switch or ""):
        return None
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
    elif kept := _kept(client, args, current, wish):
        return kept
    elif args.switch:
        located = download(client, args.switch, args.channel, args.revision, wish)
    elif origin := current.origin:
        reference = f"ch:{origin.arch}/{origin.name}"
        located = download(client, reference, args.channel or origin.channel, args.revision, wish)
    else:
        raise Invalid(f'"{args.words[0]}" runs a local charm', cure="give --path or --switch")
    return upload(client, located, wish, flags.text_pairs(args.resource))


def _kept(
    client: Client, args: Arguments, current: CharmSource, wish: ChooseRuntime
) -> PreparedCharm | None:
    """The charm that is named, if it is the controller that has it."""
    name, resources = args.path or args.switch or "", flags.text_pairs(args.resource)
    if names_kept_charm(name):
        flags.refuse_flags(args, "channel revision", "a local charm")
    elif not name and not current.origin and args.revision is not None:
        flags.refuse_flags(args, "channel", "a local charm")
        name = kept_url(client, args.words[0], args.revision)
    elif args.channel or args.revision is not None or any(map(is_revision, resources.values())):
        return None  # Only the store can answer those.
    return kept_charm(client, args.words[0], name, wish, resources) if name else None


def _send(
    client: Client, args: Arguments, charm: PreparedCharm, rolling: RolloutPolicy | None = None
) -> None:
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
        switch=bool(args.switch or charm.kept),
        force=args.force or args.force_base,
        force_units=args.force_units or args.watch,
        config=flags.settings(args, application),
        trust=args.trust,
        bindings=flags.bindings(args),
        storage=flags.text_pairs(args.storage),
        resources=charm.resources,
        base=str(args.base) if args.base else None,
        url=charm.url,
        kept=charm.kept,
        rolling=rolling,
    )
    submit(args, client, request)


def _changes_more(args: Arguments) -> bool:
    others = (args.config, args.resource, args.storage, args.bind, args.base, args.force_units)
    return any(others) or args.trust is not None


def _watch(client: Client, args: Arguments, folder: Path) -> None:
    from watchfiles import watch

    from grigri.cli.following.hook_report import HookReport

    client.call(GetCharmSource(args.words[0]))  # No save would cure a wrong name.
    terminal.warned = set()
    sent, report = None, None
    # The first round comes from a timeout, when the watch is in place, so no save is missed.
    saves = watch(folder, rust_timeout=200, yield_on_timeout=True)
    for number, changes in enumerate(saves):
        try:
            if report and not report.update():
                report = None
        except GrigriError as error:
            terminal.warn(f"cannot follow the hooks: {error}", repeat=True)
            report = None
        if number and not changes:
            continue
        try:
            charm = _prepare(client, args, folder)
            if (charm.digest, charm.resources) != sent:
                following = HookReport(client, args.words[0])
                _send(client, args, charm)
                sent, report = (charm.digest, charm.resources), following
        except (GrigriError, OSError) as error:
            terminal.warn(f"not refreshed: {error}", repeat=True)
        if not number:
            terminal.note(f"Watching {quoted(folder, 300)}; press Ctrl-C to stop")
