"""bootstrap: make a controller."""

import re

from grigri import JUJU_VERSION, VERSION
from grigri.cli.command import Arguments, Command
from grigri.cli.flags.database import read_database_url
from grigri.cli.flags.settings import read_config_flags
from grigri.cli.signals import undoing_on_termination
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.config.clouds import ClientClouds
from grigri.client.systemd_service import SystemdService
from grigri.clouds.local.descriptor import LOCAL
from grigri.clouds.settings import in_project, model_settings
from grigri.domain.bases import parse_base
from grigri.domain.cloud_definitions import DEFAULT_REGION, CloudDefinition
from grigri.domain.constraints import parse_constraints
from grigri.domain.controller_config import (
    EVERY_ADDRESS,
    LISTENING,
    parse_controller_config,
    parse_listening,
)
from grigri.domain.controller_config import KEYS as CONTROLLER_KEYS
from grigri.domain.errors import GrigriError, Invalid, Misuse, Unsupported, failing_to, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.loopback import is_loopback
from grigri.domain.model_config import parse_model_config
from grigri.domain.placement import NewMachine, parse_placement
from grigri.hosting.bootstrap_machine import MachineOptions
from grigri.hosting.subcommands import BootstrapParams, Listening
from grigri.installer.bootstrap import bootstrap_here, bootstrap_lock

_MACHINE_FLAGS = ("bootstrap-base", "bootstrap-constraints", "keep-broken", "to")


@Command(
    "[<cloud[/region] or manual/[user@]host>] [<controller name>]",
    Flag("add-model", "Also add a model of this name"),
    Flag("agent-version", "Refuse unless the controller would have this version"),
    Flag(
        "config", "A YAML file or a key=value for the controller or the first models", repeats=True
    ),
    Flag("model-default", "A YAML file or a key=value for every model", repeats=True),
    Flag("constraints", "What the first models' machines must have", repeats=True),
    Flag("credential", "The credential that opens the cloud"),
    Flag("database", "Keep the store in PostgreSQL: a URL, or @FILE that holds one"),
    Flag("bootstrap-base", "The base of the controller's machine", read=parse_base),
    Flag("bootstrap-constraints", "What the controller's machine must have", repeats=True),
    Flag("to", "Where the controller's machine goes, like zone=a or a MAAS host name"),
    switch("keep-broken", "Do not release the controller's machine if bootstrap fails"),
    switch("no-switch", "Do not switch to the new controller"),
    switch("here", "Run the controller on this host, as the local cloud always does"),
    switch("enable-service", "Have systemd start a controller on this host at boot"),
    switch("force", "Skip the checks of a controller machine's base"),
    lacks="auto-upgrade bootstrap-image bootstrap-series build-agent clouds "
    "controller-charm-channel controller-charm-path db-snap db-snap-asserts metadata-source "
    "regions storage-pool",
    completes={"controller name": ""},
)
def bootstrap(args: Arguments) -> None:
    """Make a controller for a cloud.

    The cloud is "local" unless one is named, and the controller is named after its cloud unless
    it is given a name. The first deploy, add-model or add-machine does this by itself.

    On a manual cloud the controller is installed over SSH. Any other cloud launches a machine for
    it, unless --here is given.

    Examples:
        grigri bootstrap local dev --add-model web
        grigri bootstrap lxd test --here
        grigri bootstrap aws/eu-west-1 --bootstrap-constraints mem=8G
        grigri bootstrap manual/ubuntu@10.0.0.5 production
    """
    files = ClientFiles()
    with failing_to("bootstrap"):
        _check_version(args.agent_version)
        params = _bootstrap_params(ClientClouds(files), args)
        wanted = _machine_options(params, args)
        _check_address(params, is_launched=wanted is not None)
        if args.enable_service:
            _check_service(files, params, args)
    name, cloud = params.name, params.cloud
    terminal.progress(f'Creating controller "{name}" on {cloud.name}/{cloud.region}')
    with failing_to("bootstrap"), bootstrap_lock(files), undoing_on_termination():
        _release_leftover(files, name)
        _bootstrap(files, params, wanted, args)
        if not args.no_switch:
            files.switch(name)
    if args.enable_service:
        _start_service(files, name)
    terminal.note(f'Bootstrap complete, controller "{name}" is now available')
    if args.add_model:
        terminal.note(f'Initial model "{args.add_model}" added')
    else:
        terminal.note("Run 'grigri add-model NAME' to make a model for your applications")


def _check_version(asked: str | None) -> None:
    if asked not in (None, VERSION, JUJU_VERSION):
        raise Unsupported(
            f"this grigri installs only itself, which is {VERSION} and stands in for Juju "
            f"{JUJU_VERSION}, not {quoted(asked)}",
            cure="leave out --agent-version",
        )


def _check_address(params: BootstrapParams, *, is_launched: bool) -> None:
    address = params.listening.address
    if is_launched and address not in (None, "", EVERY_ADDRESS):
        raise Invalid(
            "api-address cannot be set for a machine that has yet to be launched",
            cure="leave it out, or add --here",
        )
    if address and is_loopback(address) and params.cloud.type != LOCAL.type:
        raise Invalid(
            f"the machines of cloud {quoted(params.cloud.name)} cannot reach api-address {address}",
            cure="give an address that they can, or leave it out",
        )


def _check_service(files: ClientFiles, params: BootstrapParams, args: Arguments) -> None:
    if not (args.here or params.cloud.type == LOCAL.type):
        raise Misuse(
            "--enable-service is for a controller on this host",
            cure="leave it out: on any other host the controller is always a service",
        )
    SystemdService(files.hosted_folder(params.name)).check_host()


def _start_service(files: ClientFiles, name: str) -> None:
    from grigri.installer import stopping

    try:
        stopping.start(files.hosted_folder(name), enable_service=True)
    except GrigriError as error:
        error.cause = f'controller "{name}" was made, but grigri {error.cause}'
        error.cure = f"fix that, and run 'grigri start-controller {name} --enable-service'"
        raise


def _bootstrap(
    files: ClientFiles, params: BootstrapParams, wanted: MachineOptions | None, args: Arguments
) -> None:
    if wanted:
        from grigri.installer.on_cloud import bootstrap_on_cloud

        bootstrap_on_cloud(
            files,
            params,
            wanted,
            keep_broken=args.keep_broken,
            progress=terminal.progress,
            warn=terminal.warn,
        )
    elif args.here or params.cloud.type == LOCAL.type:
        bootstrap_here(files, params, switch=not args.no_switch)
    elif params.cloud.endpoint:
        from grigri.installer.over_ssh import bootstrap_over_ssh

        bootstrap_over_ssh(files, params, terminal.progress)
    else:
        raise Unsupported(
            f"cloud {quoted(params.cloud.name)} names no host for the controller",
            cure="give it an endpoint, or add --here to run the controller on this host",
        )


def _release_leftover(files: ClientFiles, name: str) -> None:
    if files.is_launched(name) and name not in files.controllers():
        from grigri.installer.launch_folder import LaunchFolder
        from grigri.installer.on_cloud import destroy_on_cloud

        if LaunchFolder(files, name).is_leftover():
            terminal.note(f'Releasing what an earlier bootstrap of "{name}" left')
            destroy_on_cloud(files, name, force=True)


def _machine_options(params: BootstrapParams, args: Arguments) -> MachineOptions | None:
    """None if the controller is to run on a host that exists."""
    if args.here or params.cloud.type in (LOCAL.type, "manual"):
        why = "with --here" if args.here else f"on a {params.cloud.type} cloud"
        for flag in _MACHINE_FLAGS:
            if getattr(args, flag.replace("-", "_")):
                raise Misuse(f"--{flag} is for a new machine, and {why} none is launched")
        return None
    placement = NewMachine() if args.to is None else parse_placement(args.to, terminal.warn)
    if not isinstance(placement, NewMachine) or (placement.directive or "").startswith("ssh:"):
        raise Invalid(
            f"the placement {quoted(args.to)} is not one of the cloud's own",
            cure="name a zone, like zone=a, or a MAAS host",
        )
    constraints = " ".join(args.bootstrap_constraints)
    parse_constraints(constraints)
    base = str(args.bootstrap_base) if args.bootstrap_base else None
    return MachineOptions(base, constraints, placement.directive, args.force)


def _bootstrap_params(clouds: ClientClouds, args: Arguments) -> BootstrapParams:
    definition, region = _find_cloud(clouds, args.word(0) or LOCAL.name)
    cloud = clouds.spec(definition, region, args.credential or "")
    is_plain = cloud.type == LOCAL.type or cloud.region == DEFAULT_REGION
    constraints = " ".join(args.constraints)
    parse_constraints(constraints)
    config = read_config_flags(args.config)
    listening = {key: config.pop(key) for key in LISTENING if key in config}
    of_controller = {key: config.pop(key) for key in list(config) if key in CONTROLLER_KEYS}
    defaults = read_config_flags(args.model_default)
    parse_model_config(defaults | config, model_settings(), terminal.warn)
    return BootstrapParams(
        args.word(1) or (cloud.name if is_plain else f"{cloud.name}-{cloud.region}"),
        in_project(cloud, defaults | config),
        args.add_model,
        config,
        defaults,
        constraints,
        definition,
        database=read_database_url(args.database),
        controller_config=parse_controller_config(of_controller, terminal.warn),
        listening=Listening(*parse_listening(listening)),
    )


def _find_cloud(clouds: ClientClouds, text: str) -> tuple[CloudDefinition, str]:
    name, _, rest = text.partition("/")
    if name != "manual" or clouds.find(name):
        return clouds.cloud(name), rest
    if not re.fullmatch(r"(\w[\w.-]*@)?\w[\w.-]*", rest, re.ASCII):
        raise Invalid(f"{quoted(text)} names no host", cure="write it like manual/ubuntu@10.0.0.5")
    return CloudDefinition("manual", "manual", endpoints={"endpoint": rest}), ""
