"""bootstrap: make a controller."""

import re

from grigri.cli.command import Arguments, Command, Flag, switch
from grigri.cli.settings import read_config_flags
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.bootstrap import bootstrap_lock, found_here
from grigri.client.clouds import ClientClouds
from grigri.client.known_clouds import LOCAL, manual_cloud
from grigri.domain.cloud_definitions import DEFAULT_REGION, CloudDefinition
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Invalid, Unsupported, failing_to, quoted
from grigri.wire.hosting import Founding


@Command(
    "[<cloud[/region] or manual/[user@]host>] [<controller name>]",
    Flag("add-model", "Also add a model of this name"),
    Flag("config", "A YAML file or a key=value for the first models", repeats=True),
    Flag("model-default", "A YAML file or a key=value for every model", repeats=True),
    Flag("constraints", "What the first models' machines must have", repeats=True),
    Flag("credential", "The credential that opens the cloud"),
    switch("no-switch", "Do not switch to the new controller"),
    switch("here", "Run the controller on this host, as the local cloud always does"),
    switch("force", "Skip the checks of a controller machine's base"),
    lacks="agent-version auto-upgrade bootstrap-base bootstrap-constraints bootstrap-image "
    "bootstrap-series build-agent clouds controller-charm-channel "
    "controller-charm-path db-snap db-snap-asserts keep-broken metadata-source "
    "regions storage-pool to",
)
def bootstrap(args: Arguments) -> None:
    """Make a controller for a cloud.

    The cloud is "local" unless one is named, and the controller is named after its cloud unless
    it is given a name. The first deploy, add-model or add-machine does this by itself.

    On a manual cloud the controller is installed over SSH. Any other cloud needs --here.

    Examples:
        grigri bootstrap local dev --add-model web
        grigri bootstrap lxd test --here
        grigri bootstrap manual/ubuntu@10.0.0.5 production
    """
    files = ClientFiles()
    with failing_to("bootstrap"):
        founding = _founding(ClientClouds(files), args)
    name, cloud = founding.name, founding.cloud
    terminal.progress(f'Creating controller "{name}" on {cloud.name}/{cloud.region}')
    with failing_to("bootstrap"), bootstrap_lock(files):
        if args.here or cloud.type == LOCAL.type:
            found_here(files, founding)
        elif cloud.type == "manual" and cloud.endpoint:
            from grigri.client.over_ssh import found_over_ssh

            found_over_ssh(files, founding, terminal.progress)
        else:
            raise Unsupported(
                f"grigri cannot make a controller machine on cloud {quoted(cloud.name)}",
                cure="add --here to run the controller on this host",
            )
        if not args.no_switch:
            files.switch(name)
    terminal.note(f'Bootstrap complete, controller "{name}" is now available')
    if args.add_model:
        terminal.note(f'Initial model "{args.add_model}" added')
    else:
        terminal.note("Run 'grigri add-model NAME' to make a model for your applications")


def _founding(clouds: ClientClouds, args: Arguments) -> Founding:
    definition, region = _find_cloud(clouds, args.word(0) or LOCAL.name)
    cloud = clouds.spec(definition, region, args.credential or "")
    is_plain = cloud.type == LOCAL.type or cloud.region == DEFAULT_REGION
    constraints = " ".join(args.constraints)
    parse_constraints(constraints)
    return Founding(
        args.word(1) or (cloud.name if is_plain else f"{cloud.name}-{cloud.region}"),
        cloud,
        args.add_model,
        read_config_flags(args.config),
        read_config_flags(args.model_default),
        constraints,
        definition,
    )


def _find_cloud(clouds: ClientClouds, text: str) -> tuple[CloudDefinition, str]:
    name, _, rest = text.partition("/")
    if name != "manual" or clouds.find(name):
        return clouds.cloud(name), rest
    if not re.fullmatch(r"(\w[\w.-]*@)?\w[\w.-]*", rest, re.ASCII):
        raise Invalid(f"{quoted(text)} names no host", cure="write it like manual/ubuntu@10.0.0.5")
    return manual_cloud(rest), ""
