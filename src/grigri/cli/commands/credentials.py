"""Commands that list, show and change credentials. A controller is changed before the client."""

import os
from dataclasses import replace
from pathlib import Path

from grigri.cli.changes import submit
from grigri.cli.command import DRY_RUN, MODEL, Arguments, Command, output_flags
from grigri.cli.flags.cloud_stores import STORES, CloudTargets
from grigri.cli.output import show
from grigri.cli.render.clouds import attributes, keyring_document, keyring_table
from grigri.cli.terminal import terminal
from grigri.client import Client, ClientFiles
from grigri.client.config.cloud_formats import Keyring, with_files_read
from grigri.client.config.clouds import ClientClouds, keyrings_in, no_credential, read_entries
from grigri.clouds.credentials import check_credential
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, Misuse, NotFound, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.clouds import ListCredentials, RemoveCredential
from grigri.wire.models import SetModelCredential

_FILE = Flag("file f", "A file in the format of credentials.yaml")
_REGION = Flag("region", "Make this the cloud's default region on this client")
_SECRETS = switch("show-secrets", "Show the secret attributes too")


@Command(
    "[<cloud name>]",
    *STORES,
    *output_flags("tabular", "json", "yaml"),
    _SECRETS,
    alias="list-credentials",
)
def credentials(args: Arguments) -> None:
    """List the credentials of this client and of the current controller."""
    targets = CloudTargets.to_read(args)
    wanted = _cloud(targets, args.words[0]).name if args.words else None
    if args.show_secrets and args.format == "tabular":
        terminal.note("secrets are not shown in tabular format")
    held: dict[str, Keyring] = {}
    for each in targets.listed(ListCredentials(args.show_secrets)):
        held.setdefault(each.cloud, Keyring()).credentials[each.credential.name] = each.credential
    own = targets.known.keyrings() if targets.client else {}
    places = {
        place: {c: ring for c, ring in found.items() if ring.credentials and wanted in (None, c)}
        for place, found in (("controller", held), ("client", own))
    }

    def entry(keyring: Keyring) -> Json:
        return keyring_document(keyring, args.show_secrets, for_json=args.format != "yaml")

    document = {
        f"{place}-credentials": {cloud: entry(keyring) for cloud, keyring in found.items()}
        for place, found in places.items()
        if found
    }
    tables = "".join(keyring_table(place.title(), found) for place, found in places.items())
    show(args, document, lambda: tables or f"No credentials from {targets} to display.\n")


@Command(
    "[<cloud name> <credential name>]",
    *STORES,
    *output_flags("yaml", "json"),
    _SECRETS,
    alias="show-credentials",
)
def show_credential(args: Arguments) -> None:
    """Show one credential, or all, with the models that use it."""
    if len(args.words) == 1:
        raise Misuse("both cloud and credential name are needed")
    targets = CloudTargets.to_read(args)
    wanted = (_cloud(targets, args.words[0]).name, args.words[1]) if args.words else None
    document: Json = {}

    def add(place: str, cloud: str, credential: Credential, models: tuple[str, ...] = ()) -> None:
        if wanted in (None, (cloud, credential.name)):
            shown = attributes(credential, args.show_secrets)
            entry = {"content": {"auth-type": credential.auth_type, **shown}}
            entry |= {"models": dict.fromkeys(models, "admin")} if models else {}
            clouds = document.setdefault(f"{place}-credentials", {})
            clouds.setdefault(cloud, {})[credential.name] = entry

    for held in targets.listed(ListCredentials(args.show_secrets)):
        add("controller", held.cloud, held.credential, held.models)
    for cloud, keyring in targets.known.keyrings().items() if targets.client else ():
        for credential in keyring.credentials.values():
            add("client", cloud, credential)
    if wanted and not document:
        raise _not_found(targets, *wanted)
    show(args, document)


@Command("<cloud name>", *STORES, _FILE, _REGION)
def add_credential(args: Arguments) -> None:
    """Add a cloud's credentials to this client, to a controller, or to both.

    A file looks like this. A certificate or a key may be given as the path of its file.

        credentials:
          rack:
            me:
              auth-type: certificate
              client-cert: ~/lxd/client.crt
              client-key: ~/lxd/client.key
              server-cert: ~/lxd/server.crt

    Examples:
        grigri add-credential rack -f credentials.yaml --client
    """
    targets = CloudTargets.to_change(args)
    if not args.file:
        raise Misuse(
            "grigri does not ask for a credential's details", cure="give them with -f FILE"
        )
    cloud, given = _checked(targets, args.words[0], _read(args.file), args)
    taken = targets.known.keyring(cloud).credentials if targets.client else {}
    for name in given.credentials.keys() & taken:
        raise Conflict(
            f"credential {quoted(name)} for cloud {quoted(cloud)} already exists on this client",
            cure="change it with 'grigri update-credential'",
        )
    _put(targets, {cloud: given}, verb="added")


@Command(
    "[<cloud name>] [<credential name>]",
    *STORES,
    _FILE,
    _REGION,
    lacks="force",
    alias="update-credentials",
)
def update_credential(args: Arguments) -> None:
    """Replace credentials. The models that use one have the new one at once.

    With no file, the controller gets this client's.

    Examples:
        grigri update-credential rack me --controller dev
        grigri update-credential -f credentials.yaml --client --controller dev
    """
    targets = CloudTargets.to_change(args)
    if not args.file and (targets.client or not args.words):
        raise Misuse("no credentials given", cure="use -f FILE, or name a cloud and --controller")
    source = _read(args.file) if args.file else targets.known.keyrings()
    if not (names := args.words[:1] or list(source)):
        raise NotFound(f"{quoted(args.file, 300)} has no credentials")
    _put(targets, dict(_checked(targets, name, source, args) for name in names), verb="updated")


@Command("<cloud name> <credential name>", MODEL, DRY_RUN)
def set_credential(args: Arguments) -> None:
    """Make a model use another of your credentials.

    The cloud must show it all of the model's machines and volumes. One that only this client has
    is added to the controller. On a cloud that needs none, the name "empty" stands for none.

    Examples:
        grigri set-credential -m shop rack me
    """
    cloud, name = args.words
    with Client.for_model(args.model) as client:
        known = ClientClouds(client.files)
        cloud = found.name if (found := known.find(cloud)) else cloud
        submit(args, client, SetModelCredential(cloud, name, known.credential(cloud, name)))


@Command("<cloud name> <credential name>", *STORES, lacks="force")
def remove_credential(args: Arguments) -> None:
    """Remove a credential. A controller keeps one that a model uses."""
    targets, (cloud, name) = CloudTargets.to_change(args), args.words
    cloud = known.name if (known := targets.known.find(cloud)) else cloud
    own = targets.client and name in targets.known.keyring(cloud).credentials
    listed = targets.listed(ListCredentials())
    held = any((each.cloud, each.credential.name) == (cloud, name) for each in listed)
    if not own and not held:
        raise _not_found(targets, cloud, name)

    def without(keyring: Keyring) -> Keyring:
        rest = {key: value for key, value in keyring.credentials.items() if key != name}
        default = "" if keyring.default_credential == name else keyring.default_credential
        return Keyring(rest, default, keyring.default_region)

    if held:
        targets.call(RemoveCredential(cloud, name))
    if own:
        targets.known.change_keyring(cloud, without)
    changed = CloudTargets(targets.known, own, targets.controller if held else "")
    terminal.note(f'Credential "{name}" for cloud "{cloud}" removed from {changed}.')


@Command(
    "<cloud name> [<credential name>]",
    switch("reset", "Have no default credential"),
    alias="set-default-credentials",
)
def default_credential(args: Arguments) -> None:
    """Show or set the credential that this client uses where none is named."""
    known = ClientClouds(ClientFiles())
    cloud, wanted = known.cloud(args.words[0]).name, args.word(1) or ""
    if wanted and args.reset:
        raise Misuse("cannot both name a credential and --reset it")
    if wanted and wanted not in known.keyring(cloud).credentials:
        raise no_credential(cloud, wanted)
    if wanted or args.reset:
        known.change_keyring(cloud, lambda keyring: replace(keyring, default_credential=wanted))
    name = known.keyring(cloud).default_credential
    state = quoted(name) if name else "not set"
    terminal.note(f'Default credential for cloud "{cloud}" is {state} on this client.')


def _cloud(targets: CloudTargets, name: str) -> CloudDefinition:
    own, held = targets.copies(name)
    return held or own or targets.known.cloud(name)


def _read(path: str) -> dict[str, Keyring]:
    return keyrings_in(read_entries(Path(os.path.expanduser(path)), "credentials"))


def _checked(
    targets: CloudTargets, name: str, source: dict[str, Keyring], args: Arguments
) -> tuple[str, Keyring]:
    """The cloud's own name, and those of its credentials in `source` that the command means."""
    cloud = _cloud(targets, name)
    keyring = source.get(name) or source.get(cloud.name) or Keyring()
    chosen = {
        key: with_files_read(credential)
        for key, credential in keyring.credentials.items()
        if args.word(1) in (None, key)
    }
    if not chosen:
        which = f"credential {quoted(args.words[1])}" if args.word(1) else "credentials"
        where = quoted(args.file, 300) if args.file else "this client"
        raise NotFound(f"{where} has no {which} for cloud {quoted(name)}")
    for credential in chosen.values():
        check_credential(cloud, credential)
    region = args.region or keyring.default_region
    default = keyring.default_credential if keyring.default_credential in chosen else ""
    return cloud.name, Keyring(chosen, default, region and cloud.region(region).name)


def _put(targets: CloudTargets, given: dict[str, Keyring], *, verb: str) -> None:
    targets.put_credentials(given, replace=verb == "updated")
    for cloud, keyring in given.items():
        for name in keyring.credentials:
            terminal.note(f'Credential "{name}" for cloud "{cloud}" {verb} on {targets}.')


def _not_found(targets: CloudTargets, cloud: str, name: str) -> NotFound:
    return NotFound(
        f"credential {quoted(name)} for cloud {quoted(cloud)} not found on {targets}",
        cure="run 'grigri credentials' to list them",
    )
