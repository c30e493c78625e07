"""deploy: from a charm to an application, or from a bundle to several."""

from pathlib import Path

from grigri.cli.changes import submit_with_images
from grigri.cli.command import DRY_RUN, MODEL, NO_PROMPT, Arguments, Command, comma_separated, count
from grigri.cli.first_use import model_client
from grigri.cli.flags import charms as flags
from grigri.cli.flags.machines import BASE, CONSTRAINTS, SERIES, TO, chosen_base, placements
from grigri.cli.flags.rollouts import ROLLOUT_FLAGS
from grigri.cli.flags.ssh_hosts import register_hosts
from grigri.cli.terminal import terminal
from grigri.client.charms.charm_sources import Located, download, is_bundle, is_held, local_path
from grigri.client.deploying import prepare_deploy
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_application
from grigri.wire.applications import ChooseRuntime, Deploy

_CHARM_ONLY = "attach-storage base bind config constraints num-units resource series to"
_BUNDLE_ONLY = """batch check destroy-storage map-machines min-healthy no-prompt no-wait on-failure
overlay prune rolling timeout"""


@Command(
    "<charm or bundle> [<application name>]",
    MODEL,
    Flag("num-units n", "How many units to add (default 1)", read=count),
    TO,
    flags.CONFIG,
    CONSTRAINTS,
    BASE,
    SERIES,
    flags.CHANNEL,
    flags.REVISION,
    flags.RESOURCE,
    flags.STORAGE,
    Flag("attach-storage", "Existing storage for the unit, like data/0", repeats=True),
    flags.BIND,
    switch("trust", "Let the charm use the cloud's credential"),
    Flag("overlay", "A file to lay over the bundle", repeats=True),
    Flag("map-machines", "The model's machines for the bundle's, like existing,3=4"),
    switch("prune", "Also remove what the bundle lacks, after showing the plan and asking"),
    NO_PROMPT,
    switch("destroy-storage", "With --prune, destroy the storage of the units that go"),
    *ROLLOUT_FLAGS,
    switch("force", "Allow an unlisted base, any LXD profile, or a space with no address"),
    DRY_RUN,
    lacks="device",
    completes={"application name": ""},
)
def deploy(args: Arguments) -> None:
    """Deploy a charm as a new application, or deploy a bundle.

    The charm is a name in Charmhub, a .charm file, or a source folder, whose dependencies are
    built and cached. A URL like local:web-0 names a charm that the model has already. With no
    controller registered, this makes the local one first.

    With --prune, --force also removes an offer that has consumers, and replaces a unit that has
    storage by an empty one where the bundle's machines call for that.

    Examples:
        grigri deploy ./web
        grigri deploy ./web.charm shop -n 3 --config port=8080
        grigri deploy postgresql --channel 14/stable --to lxd
        grigri deploy ./bundle.yaml --overlay ./production.yaml
        grigri deploy ./bundle.yaml --prune
        grigri deploy ./bundle.yaml --rolling --batch 2
    """
    if args.num_units == 0:
        raise Misuse("--num-units must be a positive integer")
    storage, resources = flags.text_pairs(args.storage), flags.text_pairs(args.resource)
    bindings = flags.bindings(args)
    constraints = " ".join(args.constraints)
    wish = ChooseRuntime(
        base=chosen_base(args), to=placements(args), force=args.force, constraints=constraints
    )
    located = _locate(args, wish)
    if located and is_bundle(located.path):
        _deploy_bundle(args, located.path)
        return
    flags.refuse_flags(args, _BUNDLE_ONLY, "a charm")
    if args.revision is not None and not args.channel:
        raise Misuse(
            "specifying a revision requires a channel for future upgrades", cure="add --channel"
        )
    name = check_application(args.words[1] if args.words[1:] else _charm_name(args, located))
    draft = Deploy(
        charm="",
        name=name,
        num_units=args.num_units,
        config=flags.settings(args, name),
        trust=args.trust,
        bindings=bindings,
        storage=storage,
        attach_storage=comma_separated(args.attach_storage),
    )
    with model_client(args.model, dry_run=args.dry_run) as client:
        if not (located and located.entry):
            register_hosts(client, wish.to, args)
        request, runtimes = prepare_deploy(client, located or args.words[0], wish, draft, resources)
        submit_with_images(args, client, request, runtimes)


def _charm_name(args: Arguments, located: Located | None) -> str:
    if located:
        return located.meta.name
    return args.words[0].removeprefix("local:").rpartition("/")[2].rpartition("-")[0]


def _check_local(args: Arguments, what: str) -> None:
    flags.refuse_flags(args, "revision", what)
    if args.channel:  # Juju ignores it, so scripts pass it whatever they deploy.
        terminal.warn(f"--channel has no effect on {what}")


def _locate(args: Arguments, wish: ChooseRuntime) -> Located | None:
    """None for a charm that the model has already."""
    if is_held(args.words[0]):
        _check_local(args, "a local charm")
        return None
    if path := local_path(args.words[0]):
        _check_local(args, "a local charm or bundle")
        return Located(path)
    with model_client(args.model, dry_run=args.dry_run) as client:
        register_hosts(client, wish.to, args)  # Their bases decide which revision is fetched.
        return download(client, args.words[0], args.channel, args.revision, wish)


def _deploy_bundle(args: Arguments, path: Path) -> None:
    flags.refuse_flags(args, _CHARM_ONLY, "a bundle")
    if args.words[1:]:
        raise Misuse("a bundle names its own applications", cure="leave out the name")
    if not args.prune:
        flags.refuse_flags(args, "destroy-storage no-prompt", "a bundle without --prune")
    from grigri.cli.commands.bundles import deploy_bundle

    deploy_bundle(args, path)
