"""Commands that list, show and change clouds. A controller is changed before the client."""

import os
from dataclasses import replace
from pathlib import Path

from grigri.cli.command import Arguments, Command, output_flags
from grigri.cli.flags.cloud_stores import STORES, CloudTargets
from grigri.cli.output import show, show_verbatim
from grigri.cli.render.clouds import (
    ShownCloud,
    client_cloud,
    cloud_display,
    cloud_document,
    cloud_tables,
    controller_cloud,
)
from grigri.cli.render.yaml_text import to_yaml
from grigri.cli.terminal import terminal
from grigri.client import ClientFiles
from grigri.client.config.cloud_formats import parse_cloud, unknown_keys
from grigri.client.config.clouds import (
    ClientClouds,
    built_in_clouds,
    no_credential,
    read_entries,
    unaliased,
)
from grigri.clouds.registry import descriptor_of, load_descriptor
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import Conflict, Invalid, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.clouds import AddCloud, ListClouds, ListCloudUsers, RemoveCloud, UpdateCloud

_FILE = Flag("file f", "A file in the format of clouds.yaml")


@Command(
    "",
    *STORES,
    *output_flags("tabular", "json", "yaml"),
    switch("all", "Also list the public clouds that have no credential"),
    alias="list-clouds",
)
def clouds(args: Arguments) -> None:
    """List the clouds of this client and of the current controller."""
    targets = CloudTargets.to_read(args)
    known = targets.known.all() if targets.client else {}
    on_client = {name: client_cloud(known[name], targets.known.keyring(name)) for name in known}
    shown = {
        name: cloud
        for name, cloud in on_client.items()
        if args.all or cloud.defined != "public" or cloud.credential_count
    }
    held = _held(targets, targets.listed(ListClouds()))
    if shown != on_client:
        terminal.note("There are more clouds, use --all to see them.")
    document = {name: cloud_document(each) for name, each in sorted((shown | held).items())}
    show(args, document, lambda: cloud_tables(shown, held))


@Command(
    "<cloud name>",
    *STORES,
    *output_flags("display", "json", "yaml"),
    switch("include-config", "Also describe the model settings that the cloud's type adds"),
)
def show_cloud(args: Arguments) -> None:
    """Show a cloud in detail, as this client and the current controller know it."""
    targets, name = CloudTargets.to_read(args), args.words[0]
    own, held = targets.copies(name)
    views: dict[str, ShownCloud] = {}
    if held:
        (on_controller,) = _held(targets, [held]).values()
        views[f'Cloud "{name}" from controller "{targets.controller}"'] = on_controller
    if own:
        views[f'Client cloud "{name}"'] = client_cloud(own, targets.known.keyring(own.name))
    settings = {
        title: _settings_of(view.cloud.type) if args.include_config else {}
        for title, view in views.items()
    }
    documents = [
        {"name": name, "summary": title, **cloud_document(view)}
        | without_blanks({"cloud-config": settings[title]})
        for title, view in views.items()
    ]
    if args.format == "yaml":  # Juju writes a document for each, not a list.
        show_verbatim(args, "---\n".join(map(to_yaml, documents)))
    else:
        parts = (cloud_display(title, view, settings[title]) for title, view in views.items())
        show(args, documents, lambda: "\n".join(parts))


@Command(
    "[<cloud name>] [<cloud definition file>]",
    *STORES,
    _FILE,
    Flag("credential", "The credential of this client's that the controller is to get too"),
    switch("force", "Give a controller a cloud whose plug-in this client does not have"),
    lacks="target-controller",
)
def add_cloud(args: Arguments) -> None:
    """Add a cloud to this client, to a controller, or to both.

    With no file, a cloud that this client knows is given to the controller. With no name, the
    file has one cloud. A file looks like:

        clouds:
          rack:
            type: lxd
            auth-types: [certificate]
            endpoint: https://10.0.0.2:8443

    Examples:
        grigri add-cloud rack -f clouds.yaml --client
        grigri add-cloud lxd --controller local
    """
    targets = CloudTargets.to_change(args)
    if args.file and args.word(1):
        raise Misuse("cannot specify cloud file with option and argument")
    cloud = _given_cloud(targets, args.word(0) or _only_cloud(args.file), args.file or args.word(1))
    if targets.client or not args.force:
        load_descriptor(cloud.type)
    if targets.client and targets.known.find(cloud.name):
        _check_not_built_in(cloud.name)
        raise Conflict(
            f"cloud {quoted(cloud.name)} already exists on this client",
            cure="change it with 'grigri update-cloud', or choose another name",
        )
    if targets.controller:
        credential = targets.known.credential(cloud.name, args.credential or "")
        if args.credential and not credential:
            raise no_credential(cloud.name, args.credential)
        targets.call(AddCloud(cloud, credential))
        terminal.note(f'Cloud "{cloud.name}" added to controller "{targets.controller}".')
    if targets.client:
        targets.known.put_cloud(cloud)
        terminal.note(f'Cloud "{cloud.name}" successfully added to your local client.')


@Command("<cloud name>", *STORES, _FILE)
def update_cloud(args: Arguments) -> None:
    """Replace a cloud's definition. With no file, the controller gets this client's."""
    targets = CloudTargets.to_change(args)
    cloud = _given_cloud(targets, args.words[0], args.file)
    if targets.client:
        load_descriptor(cloud.type)
        _check_not_built_in(cloud.name)
        targets.known.cloud(cloud.name)
    if targets.controller:
        targets.call(UpdateCloud(cloud))
    if targets.client:
        targets.known.put_cloud(cloud)
    terminal.note(f'Cloud "{cloud.name}" updated on {targets}.')


@Command("<cloud name>", *STORES, lacks="target-controller")
def remove_cloud(args: Arguments) -> None:
    """Remove a cloud that was added. A controller keeps one that has models."""
    targets = CloudTargets.to_change(args)
    own, held = targets.copies(args.words[0])
    if own and own.name not in targets.known.personal():
        raise Conflict(f"cannot remove cloud {quoted(own.name)} from this client: it is built in")
    if held:
        targets.call(RemoveCloud(held.name))
        terminal.note(
            f'Removed details of cloud "{held.name}" from controller "{targets.controller}"'
        )
    if own:
        targets.known.remove_cloud(own.name)
        terminal.note(f'Removed details of cloud "{own.name}" from this client')


@Command("<cloud>", *STORES, *output_flags("tabular", "json", "yaml"), alias="list-regions")
def regions(args: Arguments) -> None:
    """List a cloud's regions."""
    copies = CloudTargets.to_read(args).copies(args.words[0])
    found = {
        place: {each.name: cloud.endpoints | each.endpoints for each in cloud.regions}
        for place, cloud in zip(("client", "controller"), copies, strict=True)
        if cloud
    }
    lists = (
        f"\n{place.title()} Cloud Regions\n" + "".join(f"{name}\n" for name in names)
        for place, names in found.items()
    )
    show(args, {f"{place}-cloud-regions": found[place] for place in found}, lambda: "".join(lists))


@Command(
    "<cloud name> [<region>]", switch("reset", "Have no default region"), alias="set-default-region"
)
def default_region(args: Arguments) -> None:
    """Show or set the region that this client uses where none is named."""
    known = ClientClouds(ClientFiles())
    cloud, wanted = known.cloud(args.words[0]), args.word(1)
    if wanted and args.reset:
        raise Misuse("cannot both name a region and --reset it")
    if wanted or args.reset:
        chosen = cloud.region(wanted).name if wanted else ""
        known.change_keyring(cloud.name, lambda keyring: replace(keyring, default_region=chosen))
    region = known.keyring(cloud.name).default_region
    state = quoted(region) if region else "not set"
    terminal.note(f'Default region for cloud "{cloud.name}" is {state} on this client.')


def _settings_of(cloud_type: str) -> Json:
    settings = descriptor_of(cloud_type).settings
    return {key: {"type": "string", "description": text} for key, text in settings.items()}


def _held(targets: CloudTargets, clouds: list[CloudDefinition]) -> dict[str, ShownCloud]:
    users = targets.call(ListCloudUsers()) if clouds else {}
    return {cloud.name: controller_cloud(cloud, users.get(cloud.name, {})) for cloud in clouds}


def _only_cloud(path: str | None) -> str:
    if not path:
        raise Misuse("no cloud name specified", cure="give one, or a file with -f FILE")
    names = list(read_entries(Path(os.path.expanduser(path)), "clouds").raw)
    if len(names) != 1:
        raise Misuse(f"{quoted(path, 300)} has {len(names)} clouds", cure="name the one to add")
    return names[0]


def _given_cloud(targets: CloudTargets, name: str, path: str | None) -> CloudDefinition:
    if not path:
        if targets.client:
            raise Misuse("grigri does not ask for a cloud's details", cure="give them with -f FILE")
        return targets.known.cloud(name)
    entries = read_entries(Path(os.path.expanduser(path)), "clouds")
    if name not in entries.raw:
        raise NotFound(
            f"cloud {quoted(name)} not found in file {quoted(path, 300)}",
            cure=f"it has {quoted(', '.join(entries.raw))}" if entries.raw else None,
        )
    for key in unknown_keys(entries.section(name)):
        terminal.warn(f"cloud {quoted(name)} has the unknown key {quoted(key)}, which is ignored")
    return _usable(parse_cloud(name, entries.section(name)))


def _usable(cloud: CloudDefinition) -> CloudDefinition:
    descriptor = descriptor_of(cloud.type)
    forms, example = descriptor.credential_forms, descriptor.example_endpoint
    if forms and cloud.auth_types and forms.keys().isdisjoint(cloud.auth_types):
        raise Invalid(
            f"cloud {quoted(cloud.name)} has no auth-type that the type {cloud.type} takes",
            cure=f"use {' or '.join(forms)}",
        )
    if example and not all(cloud.spec(each.name).endpoint for each in cloud.regions):
        raise Invalid(
            f"cloud {quoted(cloud.name)} has no endpoint", cure=f"give it one like {example}"
        )
    return cloud


def _check_not_built_in(name: str) -> None:
    if unaliased(name) in built_in_clouds():
        raise Invalid(f"{quoted(name)} is the name of a built-in cloud", cure="choose another")
