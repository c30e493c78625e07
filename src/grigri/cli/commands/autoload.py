"""autoload-credentials: offer the credentials that are on this host, and save the chosen ones."""

from grigri.cli.command import Arguments, Command
from grigri.cli.flags.cloud_stores import STORES, CloudTargets
from grigri.cli.terminal import terminal
from grigri.client.config.cloud_formats import Keyring
from grigri.clouds.credentials import (
    check_credential,
    find_credentials,
    needs_credential,
    searchable_types,
)
from grigri.clouds.descriptor import FoundCredential
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.errors import GrigriError, Invalid, NotFound, Unsupported, quoted
from grigri.wire.clouds import ListClouds, ListCredentials

Clouds = dict[str, CloudDefinition]


@Command("[<cloud-type>]", *STORES)
def autoload_credentials(args: Arguments) -> None:
    """Find the credentials that clouds' own tools keep on this host, and ask which to save.

        ec2   ~/.aws/credentials and ~/.aws/config; AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY
        gce   $GOOGLE_APPLICATION_CREDENTIALS, or gcloud's application_default_credentials.json
        lxd   the remotes of the lxc command
        maas  ~/.maasrc

    Examples:
        grigri autoload-credentials --client
        grigri autoload-credentials ec2 --controller dev
    """
    targets = CloudTargets.to_change(args)
    clouds = targets.known.all() | {cloud.name: cloud for cloud in targets.listed(ListClouds())}
    types = _types(args.word(0) or "", clouds)
    found = [(kind, each) for kind in types for each in find_credentials(kind, terminal.warn)]
    if not found:
        terminal.note("No cloud credentials found.")
        return
    while True:
        holders = [_holders(targets, clouds, kind, each) for kind, each in found]
        menu = "".join(
            f"{number}. {each.label} ({'existing, will overwrite' if held else 'new'})\n"
            for number, ((_, each), held) in enumerate(zip(found, holders, strict=True), 1)
        )
        answer = _ask(f"\n{menu}Select a credential to save by number, or type Q to quit: ")
        if answer is None:
            return
        if answer not in map(str, range(1, len(found) + 1)):
            terminal.note(f"Invalid choice, enter a number between 1 and {len(found)}")
            continue
        kind, chosen = found[int(answer) - 1]
        likely = next(iter(holders[int(answer) - 1] or _likely_clouds(clouds, kind, chosen)), "")
        name = _ask(f"Select the cloud it belongs to, or type Q to quit [{likely}]: ")
        if name is None:
            return
        try:
            cloud = _fitting(clouds, name or likely, kind, chosen)
        except GrigriError as error:
            terminal.warn(str(error))
        else:
            _save(targets, cloud, chosen)


def _types(word: str, clouds: Clouds) -> list[str]:
    """The type that is named, or that of the cloud that is, or else all."""
    kind, searchable = word.lower(), searchable_types()
    if kind not in searchable and word in clouds:
        kind = clouds[word].type
    if kind and kind not in searchable:
        raise Unsupported(
            f"cannot look for credentials of {quoted(word)}",
            cure=f"name one of {', '.join(searchable)}, or use 'grigri add-credential'",
        )
    return [kind] if kind else searchable


def _ask(question: str) -> str | None:
    """None for Q, or at the end of the input."""
    try:
        answer = terminal.ask(question)
    except GrigriError:
        return None
    return None if answer.lower() == "q" else answer


def _likely_clouds(clouds: Clouds, kind: str, found: FoundCredential) -> list[str]:
    names = [n for n, cloud in clouds.items() if cloud.type == kind and needs_credential(cloud)]
    return sorted(names, key=lambda name: (name != found.credential.name, name))


def _holders(targets: CloudTargets, clouds: Clouds, kind: str, found: FoundCredential) -> list[str]:
    """The clouds that have a credential of its name already."""
    held = {(each.cloud, each.credential.name) for each in targets.listed(ListCredentials())}
    if targets.client:
        held |= {(c, n) for c, ring in targets.known.keyrings().items() for n in ring.credentials}
    return [
        name
        for name in _likely_clouds(clouds, kind, found)
        if (name, found.credential.name) in held
    ]


def _fitting(clouds: Clouds, name: str, kind: str, found: FoundCredential) -> CloudDefinition:
    if name not in clouds:
        raise NotFound(
            f"unknown cloud {quoted(name)}" if name else "no cloud name entered",
            cure=f"name one of type {kind}, or add one first with 'grigri add-cloud'",
        )
    if clouds[name].type != kind:
        raise Invalid(f"chosen credential not compatible with {quoted(clouds[name].type)} cloud")
    check_credential(clouds[name], found.credential)
    return clouds[name]


def _save(targets: CloudTargets, cloud: CloudDefinition, found: FoundCredential) -> None:
    """A default region that the user has chosen stays."""
    region = "" if targets.known.keyring(cloud.name).default_region else found.region
    if region and not cloud.has_region(region):
        terminal.warn(f"cloud {quoted(cloud.name)} has no region {quoted(region)} to default to")
        region = ""
    given = Keyring({found.credential.name: found.credential}, default_region=region)
    targets.put_credentials({cloud.name: given}, replace=True)
    terminal.note(f"Saved {found.label} to cloud {cloud.name} on {targets}")
