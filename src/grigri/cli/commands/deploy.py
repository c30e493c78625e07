"""deploy: from a charm to an application."""

from pathlib import Path

from grigri.charms.source import read_charm
from grigri.cli.cache import cache_folder
from grigri.cli.command import MODEL, Arguments, Command, Flag, Misuse, count, switch
from grigri.cli.first_use import model_client
from grigri.cli.machine_flags import BASE, CONSTRAINTS, SERIES, TO, chosen_base, placements
from grigri.cli.settings import read_application_file, read_config_flags
from grigri.cli.ssh_hosts import introduce_hosts
from grigri.cli.terminal import terminal
from grigri.domain.errors import NotFound, Unsupported, quoted
from grigri.domain.names import check_application
from grigri.wire.applications import ChooseRuntime, Deploy


@Command(
    "<charm> [<application name>]",
    MODEL,
    Flag("num-units n", "How many units to add (default 1)", read=count),
    TO,
    Flag("config", "A YAML file, a key=value or a key=@file", repeats=True),
    CONSTRAINTS,
    BASE,
    SERIES,
    switch("force", "Allow a base that the charm does not list"),
    lacks="attach-storage bind channel device dry-run map-machines overlay resource revision "
    "storage trust",
)
def deploy(args: Arguments) -> None:
    """Deploy a charm as a new application.

    The charm is a .charm file, or a source folder, whose dependencies are built and cached.
    With no controller registered, this makes the local one first.

    Examples:
        grigri deploy ./web
        grigri deploy ./web.charm shop -n 3 --config port=8080
        grigri deploy ./db --to lxd
    """
    if args.num_units == 0:
        raise Misuse("--num-units must be a positive integer")
    base, to = chosen_base(args), placements(args)
    path = _charm_path(args.words[0])
    charm = read_charm(path)
    name = check_application(args.words[1] if args.words[1:] else charm.name)
    config = read_config_flags(
        args.config, read_file=lambda file: read_application_file(file, name), from_files=True
    )
    with model_client(args.model) as client:
        introduce_hosts(client, to, args)
        if path.is_dir():
            from grigri.charms.build import build_charm

            runtime = client.call(ChooseRuntime(charm.bases, base, to, args.force))
            path = build_charm(
                path, runtime=runtime, cache=cache_folder(), progress=terminal.progress
            )
        terminal.progress(f"Uploading {charm.name}")
        request = Deploy(
            charm=client.upload_charm(path),
            name=name,
            num_units=args.num_units,
            to=to,
            config=config,
            constraints=" ".join(args.constraints),
            base=base,
            force=args.force,
        )
        terminal.report(client.call(request))


def _charm_path(text: str) -> Path:
    path = Path(text.removeprefix("local:"))
    if text and path.exists():
        return path
    if "/" in text or "." in text or not text:
        raise NotFound(
            f"no charm was found at {quoted(text, 400)}",
            cure="give the path of a .charm file or of a charm's source folder",
        )
    raise Unsupported(
        f"cannot deploy {quoted(text)}: there is no such file, and grigri does not use Charmhub",
        cure=f"give the path of a .charm file or a source folder, like ./{text[:40]}.charm",
    )
