"""Commands that add, list, show and choose models."""

import os
from dataclasses import replace

from grigri.cli.changes import show_plan
from grigri.cli.command import (
    CONTROLLER,
    DRY_RUN,
    MODEL,
    Arguments,
    Command,
    Flag,
    output_flags,
    switch,
)
from grigri.cli.first_use import FIRST_MODEL, ensure_controller
from grigri.cli.flags.settings import read_config_flags
from grigri.cli.output import show
from grigri.cli.render.table import table
from grigri.cli.render.times import date_and_time, time_ago, with_times
from grigri.cli.render.users import with_connection
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.targets import choose_controller, choose_model, split_model
from grigri.domain.errors import Conflict, NotFound, quoted
from grigri.domain.names import check_model
from grigri.wire.clouds import ListClouds
from grigri.wire.models import AddModel, ListModels, ShowController, ShowModel
from grigri.wire.requests import Document


@Command(
    "<model name> [<cloud, region or cloud/region>]",
    CONTROLLER,
    Flag("config", "A YAML file or a key=value", repeats=True),
    switch("no-switch", "Do not switch to the new model"),
    Flag("credential", "The credential that opens the cloud"),
    DRY_RUN,
    lacks="owner",
)
def add_model(args: Arguments) -> None:
    """Add a model, and switch to it.

    Examples:
        grigri add-model test --config update-status-hook-interval=1m
        grigri add-model big rack --credential me
    """
    name, config = check_model(args.words[0]), read_config_flags(args.config)
    ensure_controller(
        args.controller, None if name == FIRST_MODEL else FIRST_MODEL, dry_run=args.dry_run
    )
    with Client.for_controller(args.controller) as client:
        request = AddModel(name, args.word(1) or "", config, args.credential or "")
        if request.cloud or request.credential:
            request = _with_client_choices(client, request)
        if args.dry_run:
            show_plan(args, client, request)
            return
        model = client.call(request)
    client.files.add_model(client.controller, model["name"], model["model-uuid"])
    if not args.no_switch:
        client.files.switch(client.controller, model["name"])
    for warning in model.get("warnings", ()):
        terminal.warn(warning)
    place = cloud_and_region(model)
    if "credential" in model:
        place += f" with credential '{model['credential']['name']}'"
    terminal.note(f"Added '{name}' model on {place} for user '{model['owner']}'")


@Command(
    "",
    CONTROLLER,
    *output_flags("tabular", "json", "yaml"),
    switch("all", "List every user's models"),
    switch("uuid", "Show each model's UUID"),
    switch("exact-time", "Show full timestamps"),
    Flag("user", "List the models that this user has been granted"),
)
def models(args: Arguments) -> None:
    """List the models that you have been granted."""
    with Client.for_controller(args.controller) as client:
        found = [_shown(client, model, args.exact_time) for model in client.call(ListModels())]
    found.sort(key=lambda model: model["name"])
    user = client.files.account(client.controller).get("user", "")
    if args.user or not args.all:
        found = [model for model in found if (args.user or user).lower() in model["users"]]
    current = client.files.current_model(client.controller)
    document: Document = {"models": [model | _standing_of(user, model) for model in found]}
    if current:
        document["current-model"] = current.removeprefix(f"{user}/")

    def render() -> str:
        return f"Controller: {client.controller}\n\n{_model_table(found, user, current, args.uuid)}"

    show(args, document, render)


@Command("[<model>]", MODEL, *output_flags("yaml", "json"))
def show_model(args: Arguments) -> None:
    """Show a model in detail."""
    with Client.for_model(args.word(0) or args.model) as client:
        model = _shown(client, client.call(ShowModel()), exact_time=False)
    details = {key: value for key, value in model.items() if not key.endswith("-count")}
    show(args, {model["short-name"]: details})


@Command("[<controller, model or controller:model>]", MODEL, CONTROLLER)
def switch_to(args: Arguments) -> None:
    """Choose the current controller and model, or print them.

    A bare name is a controller's if there is one of that name, and otherwise a model's.

    Examples:
        grigri switch test
        grigri switch dev:test
    """
    files = ClientFiles()
    target = args.word(0) or ""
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


def cloud_and_region(entry: Document) -> str:
    return "/".join(filter(None, (entry.get("cloud"), entry.get("region"))))


def _with_client_choices(client: Client, request: AddModel) -> AddModel:
    """Add what only this client knows: a cloud's other name, its defaults and its credential."""
    from grigri.client.config.clouds import ClientClouds
    from grigri.client.config.known_clouds import ALIASES

    known, held = ClientClouds(client.files), {each.name for each in client.call(ListClouds())}
    own = client.call(ShowController()).cloud
    cloud, slash, region = request.cloud.partition("/")
    if cloud not in held and ALIASES.get(cloud) in held:
        cloud = ALIASES[cloud]
    if cloud not in held and not slash and not known.find(cloud):
        cloud, region = "", cloud  # A region of the controller's own cloud, or nothing.
    keyring = known.keyring(cloud or own)
    offered = None
    if request.credential or keyring.default_credential or len(keyring.credentials) == 1:
        offered = known.credential(cloud or own, request.credential)
    place = "/".join(filter(None, (cloud, region or (cloud and keyring.default_region))))
    return replace(request, cloud=place, offered=offered)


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
    files.add_model(client.controller, found["name"], found["model-uuid"])
    files.switch(client.controller, found["name"])


def _selection(files: ClientFiles) -> str:
    controller = choose_controller(files)
    try:
        return ":".join(choose_model(files))
    except NotFound:
        return controller


def _shown(client: Client, model: Document, exact_time: bool) -> Document:
    render = (lambda at: date_and_time(at, True)) if exact_time else time_ago
    users = {name: with_connection(user, render) for name, user in model["users"].items()}
    return {**with_times(model, render), "controller-name": client.controller, "users": users}


def _standing_of(user: str, model: Document) -> Document:
    own = model["users"].get(user, {})
    return {key: own.get(key, "") for key in ("access", "last-connection")}


def _model_table(found: list[Document], user: str, current: str | None, with_uuid: bool) -> str:
    rows = [
        {
            "Model": model["name"].removeprefix(f"{user}/") + "*" * (model["name"] == current),
            "UUID": model["model-uuid"],
            "Cloud/Region": cloud_and_region(model),
            "Type": model.get("type"),
            "Status": model.get("status", {}).get("current"),
            "Machines": model.get("machine-count", 0),
            "Units": model.get("unit-count") or "-",
            "Access": model.get("users", {}).get(user, {}).get("access", "-"),
            "Last connection": model.get("users", {}).get(user, {}).get("last-connection", "-"),
        }
        for model in found
    ]
    headers = [header for row in rows[:1] for header in row if header != "UUID" or with_uuid]
    cells = [[row[header] for header in headers] for row in rows]
    return table(headers, cells, right={"Machines", "Units"})
