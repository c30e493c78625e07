"""Commands that add, list, show and choose models."""

import os
from collections.abc import Callable
from dataclasses import replace

from grigri.cli.changes import show_plan
from grigri.cli.command import CONTROLLER, DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.first_use import FIRST_MODEL, ensure_controller
from grigri.cli.flags.settings import read_config_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.times import exact_time, format_times, time_ago
from grigri.cli.render.users import NEVER_CONNECTED, grantee_documents, last_seen
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_controller, choose_model, split_model
from grigri.domain.access import ADMIN, stored_user_name
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.names import check_model
from grigri.wire.clouds import ListClouds
from grigri.wire.models import (
    AddModel,
    FindModels,
    ModelInfo,
    ShowController,
    ShowModel,
)

_COLUMNS = ("Cloud/Region", "Type", "Status", "Machines", "Units", "Access", "Last connection")


@Command(
    "<model name> [<cloud, region or cloud/region>]",
    CONTROLLER,
    Flag("config", "A YAML file or a key=value", repeats=True),
    switch("no-switch", "Do not switch to the new model"),
    Flag("credential", "The credential that opens the cloud"),
    Flag("owner", "The user who will own the model and its credential"),
    DRY_RUN,
    completes={"model name": ""},
)
def add_model(args: Arguments) -> None:
    """Add a model, and switch to it unless it is another user's.

    Examples:
        grigri add-model test --config update-status-hook-interval=1m
        grigri add-model big rack --credential me
    """
    name, config = check_model(args.words[0]), read_config_flags(args.config)
    ensure_controller(
        args.controller, None if name == FIRST_MODEL else FIRST_MODEL, dry_run=args.dry_run
    )
    with Client.for_controller(args.controller) as client:
        place, credential, owner = args.word(1) or "", args.credential or "", args.owner or ""
        request = AddModel(name, place, config, credential, owner=owner)
        if request.cloud or request.credential:
            request = _with_client_choices(client, request)
        if args.dry_run:
            show_plan(args, client, request)
            return
        added = client.call(request)
    model = added.model
    client.files.add_model(client.controller, model.full_name, model.uuid)
    if model.owner == _user(client) and not args.no_switch:
        client.files.switch(client.controller, model.full_name)
    for warning in added.warnings:
        terminal.warn(warning)
    place = cloud_and_region(model.cloud, model.region)
    if model.credential:
        place += f" with credential '{model.credential}'"
    terminal.note(f"Added '{name}' model on {place} for user '{model.owner}'")


@Command(
    "",
    CONTROLLER,
    *output_flags("tabular", "json", "yaml"),
    switch("all", "List every user's models"),
    switch("uuid", "Show each model's UUID"),
    switch("exact-time", "Show full timestamps"),
    Flag("user", "List the models that this user has been granted"),
    alias="list-models",
)
def models(args: Arguments) -> None:
    """List the models that you have been granted."""
    with Client.for_controller(args.controller) as client:
        found = sorted(client.call(FindModels()), key=lambda model: model.full_name)
    user = client.files.account(client.controller).get("user", "")
    whose = stored_user_name(args.user or user)
    if args.user or not args.all:
        found = [model for model in found if whose in model.users]
    current = client.files.current_model(client.controller)
    time = exact_time if args.exact_time else time_ago
    listed, rows = [], []
    for model in found:
        own = model.users.get(whose)
        access, seen = (own.access, last_seen(own, time)) if own else ("", "")
        standing = {"access": access, "last-connection": seen or NEVER_CONNECTED}
        listed.append(_document(client, model, time, counts=True) | standing)
        rows.append(
            [
                model.full_name.removeprefix(f"{user}/") + "*" * (model.full_name == current),
                *[model.uuid] * args.uuid,
                cloud_and_region(model.cloud, model.region),
                model.cloud_type,
                model.status.state,
                model.machine_count,
                *(cell or "-" for cell in (model.unit_count, access, seen)),
            ]
        )
    document: Json = {"models": listed}
    if current:
        document["current-model"] = current.removeprefix(f"{user}/")
    headers = ("Model", *["UUID"] * args.uuid, *_COLUMNS) if rows else ()
    heading = f"Controller: {client.controller}\n\n"
    show(args, document, lambda: heading + table(headers, rows, right={"Machines", "Units"}))


@Command("[<model>]", MODEL, *output_flags("yaml", "json"))
def show_model(args: Arguments) -> None:
    """Show a model in detail."""
    with Client.for_model(args.word(0) or args.model) as client:
        model = client.call(ShowModel())
    document = _document(client, model, time_ago, counts=False)
    if model.secret_count:
        backend = {"num-secrets": model.secret_count, "status": "active"}
        document["secret-backends"] = {"internal": backend}
    feature = {"name": "juju", "description": "the version of Juju that charms may assume"}
    document["supported-features"] = [feature | {"version": model.agent_version}]
    show(args, {model.name: document})


@Command("[<controller, model or controller:model>]", MODEL, CONTROLLER, name="switch")
def switch_to(args: Arguments) -> None:
    """Choose the current controller and model, or print them.

    A bare name is a controller's if there is one of that name, and otherwise a model's.

    Examples:
        grigri switch test
        grigri switch dev:test
    """
    files = ClientFiles()
    target = args.word(0) or ""
    if target and args.model:
        raise Misuse("specify either a name or --model, not both")
    if args.controller or args.model:
        controller, model = split_model(args.model or target)
        target = f"{args.controller or controller}:{model}"
    if not target:
        terminal.write(f"{_selection(files)}\n")
        return
    for variable in ("JUJU_MODEL", "JUJU_CONTROLLER"):
        if value := os.environ.get(variable):
            cause = f"cannot switch when {variable} is overriding it (set to {quoted(value)})"
            raise Conflict(cause, cure="unset it")
    before = _selection(files) if files.current_controller() in files.controllers() else ""
    _switch(files, f"{target}:" if target in files.controllers() else target)
    after = _selection(files)
    terminal.note(f"{after} (no change)" if after == before else f"{before} -> {after}".strip())


def cloud_and_region(cloud: str | None, region: str | None) -> str:
    return "/".join(filter(None, (cloud, region)))


def _with_client_choices(client: Client, request: AddModel) -> AddModel:
    """Add what only this client knows: a cloud's other name, its defaults and its credential."""
    from grigri.client.config.clouds import ClientClouds, unaliased

    known, held = ClientClouds(client.files), {each.name for each in client.call(ListClouds())}
    own = client.call(ShowController()).cloud
    cloud, slash, region = request.cloud.partition("/")
    if cloud and cloud not in held and unaliased(cloud) in held:
        cloud = unaliased(cloud)
    if cloud and cloud not in held and not slash and not known.find(cloud):
        cloud, region = "", cloud  # A region of the controller's own cloud, or nothing.
    keyring = known.keyring(cloud or own)
    offered = None
    has_usual = keyring.default_credential or len(keyring.credentials) == 1
    # Another user is given a credential only if it is named.
    if request.credential or (has_usual and stored_user_name(request.owner) in ("", _user(client))):
        offered = known.credential(cloud or own, request.credential)
    place = cloud_and_region(cloud, region or (cloud and keyring.default_region))
    return replace(request, cloud=place, offered=offered)


def _user(client: Client) -> str:
    return stored_user_name(client.files.account(client.controller).get("user", ADMIN))


def _switch(files: ClientFiles, target: str) -> None:
    controller, model = split_model(target)
    if not model:
        files.switch(choose_controller(files, controller))
        return
    with Client.for_model(target, files) as client:
        try:
            found = client.call(ShowModel())
        except NotFound:
            raise NotFound(
                f"{quoted(target)} is not the name of a model or controller",
                cure="run 'grigri models' or 'grigri controllers' to list them",
            ) from None
    files.add_model(client.controller, found.full_name, found.uuid)
    files.switch(client.controller, found.full_name)


def _selection(files: ClientFiles) -> str:
    controller = choose_controller(files)
    try:
        return ":".join(choose_model(files))
    except NotFound:
        return controller


def _document(
    client: Client, model: ModelInfo, time: Callable[[float], str], *, counts: bool
) -> Json:
    from grigri.wire.documents import model_document  # `switch` and `add-model` do without it.

    document = model_document(replace(model, controller_name=client.controller), counts=counts)
    return {**format_times(document, time), "users": grantee_documents(model.users, time)}
