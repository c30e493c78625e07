"""bootstrap: make a controller."""

from grigri.cli.command import Arguments, Command, Flag, switch
from grigri.cli.settings import read_config_flags
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.bootstrap import LOCAL_CLOUD, bootstrap_lock, create_controller
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import NotFound, failing_to, quoted


@Command(
    "[<cloud>] [<controller name>]",
    Flag("add-model", "Also add a model of this name"),
    Flag("config", "A YAML file or a key=value for the first models", repeats=True),
    Flag("model-default", "A YAML file or a key=value for every model", repeats=True),
    switch("no-switch", "Do not switch to the new controller"),
    switch("here", "Run the controller on this host, as the local cloud always does"),
    switch("force", "Skip the checks of a controller machine's base"),
    lacks="agent-version auto-upgrade bootstrap-base bootstrap-constraints bootstrap-image "
    "bootstrap-series build-agent clouds constraints controller-charm-channel "
    "controller-charm-path credential db-snap db-snap-asserts keep-broken metadata-source "
    "regions storage-pool to",
)
def bootstrap(args: Arguments) -> None:
    """Make a controller for a cloud.

    The cloud is "local" unless one is named, and the controller takes its cloud's name unless
    it is given one. The first deploy, add-model or add-machine does this by itself.

    Examples:
        grigri bootstrap local dev --add-model web
    """
    files = ClientFiles()
    cloud = _find_cloud(args.word(0) or LOCAL_CLOUD.name)
    name = args.word(1) or cloud.name
    config, defaults = read_config_flags(args.config), read_config_flags(args.model_default)
    terminal.progress(f'Creating controller "{name}" on {cloud.name}/{cloud.region}')
    with failing_to("bootstrap"), bootstrap_lock(files):
        create_controller(
            files, name, cloud=cloud, model=args.add_model, config=config, model_defaults=defaults
        )
        if not args.no_switch:
            files.switch(name)
    terminal.note(f'Bootstrap complete, controller "{name}" is now available')
    if args.add_model:
        terminal.note(f'Initial model "{args.add_model}" added')
    else:
        terminal.note("Run 'grigri add-model NAME' to make a model for your applications")


def _find_cloud(text: str) -> CloudSpec:
    if text in (LOCAL_CLOUD.name, f"{LOCAL_CLOUD.name}/{LOCAL_CLOUD.region}"):
        return LOCAL_CLOUD
    raise NotFound(f"unknown cloud {quoted(text)}", cure=f'use "{LOCAL_CLOUD.name}"')
