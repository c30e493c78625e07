"""Clouds and credentials in the documents and tables that Juju shows them in."""

from dataclasses import field, replace
from typing import Literal

from grigri.cli.render.table import table
from grigri.cli.render.yaml_text import to_yaml
from grigri.client.config.cloud_formats import Keyring, cloud_entry
from grigri.client.config.clouds import built_in_clouds, public_clouds
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.documents import Json, without_blanks
from grigri.domain.frozen import frozen
from grigri.wire.users import Grantee

_CLOUD_HEADERS = ("Cloud", "Regions", "Default", "Type", "Credentials", "Source", "Description")
_DESCRIPTIONS = {"lxd": "LXD Container Hypervisor", "maas": "Metal As A Service"}  # as in Juju


@frozen
class ShownCloud:
    cloud: CloudDefinition
    defined: Literal["built-in", "local", "public"]
    default_region: str = ""
    credential_count: int = 0
    users: dict[str, Grantee] = field(default_factory=dict)


def client_cloud(cloud: CloudDefinition, keyring: Keyring) -> ShownCloud:
    own = keyring.default_region, len(keyring.credentials)
    if cloud in built_in_clouds().values():
        return ShownCloud(cloud, "built-in", *own)
    if cloud in public_clouds().values():
        return ShownCloud(cloud, "public", *own)
    description = cloud.description or _DESCRIPTIONS.get(cloud.type, "")
    return ShownCloud(replace(cloud, description=description), "local", *own)


def controller_cloud(cloud: CloudDefinition, users: dict[str, Grantee]) -> ShownCloud:
    return ShownCloud(cloud, "public", users=users)  # Juju's word for whatever a controller holds


def cloud_document(shown: ShownCloud) -> Json:
    renamed = {"ca-certificates": "ca-credentials"}
    entry = {renamed.get(key, key): value for key, value in cloud_entry(shown.cloud).items()}
    own = {"default-region": shown.default_region, "credential-count": shown.credential_count}
    users = {
        name: without_blanks({"display-name": user.display_name, "access": user.access})
        for name, user in shown.users.items()
    }
    return {"defined": shown.defined, **entry, **without_blanks({**own, "users": users})}


def cloud_display(title: str, shown: ShownCloud, settings: Json) -> str:
    text = f"{title}:\n\n{to_yaml(cloud_document(shown))}"
    if settings:
        text += f"\nThe available config options specific to {shown.cloud.type} clouds are:\n"
        text += to_yaml(settings)
    return text


def cloud_tables(on_client: dict[str, ShownCloud], on_controller: dict[str, ShownCloud]) -> str:
    text = ""
    if on_controller:
        rows = [_cloud_row(name, cloud)[:4] for name, cloud in sorted(on_controller.items())]
        text += f"\nClouds available on the controller:\n{table(_CLOUD_HEADERS[:4], rows)}"
    elif on_client:
        text += "You can bootstrap a new controller using one of these clouds...\n"
    if on_client:
        rows = [_cloud_row(name, cloud) for name, cloud in sorted(on_client.items())]
        text += f"\nClouds available on the client:\n{table(_CLOUD_HEADERS, rows)}"
    return text


def keyring_document(keyring: Keyring, show_secrets: bool, *, for_json: bool) -> Json:
    """Juju's YAML leaves out two levels of keys that its JSON has."""

    def entry(credential: Credential) -> Json:
        details: Json = attributes(credential, show_secrets)
        nested = without_blanks({"details": details})
        return {"auth-type": credential.auth_type} | (nested if for_json else details)

    entries = {name: entry(each) for name, each in keyring.credentials.items()}
    defaults = {
        "default-credential": keyring.default_credential,
        "default-region": keyring.default_region,
    }
    return without_blanks({**defaults, **({"cloud-credentials": entries} if for_json else entries)})


def keyring_table(title: str, keyrings: dict[str, Keyring]) -> str:
    def names(keyring: Keyring) -> str:
        default = keyring.default_credential
        ordered = sorted(keyring.credentials, key=lambda name: (name != default, name))
        return ", ".join(name + "*" * (name == default) for name in ordered)

    rows = [(cloud, names(keyring)) for cloud, keyring in sorted(keyrings.items())]
    return f"\n{title} Credentials:\n{table(('Cloud', 'Credentials'), rows)}" if rows else ""


def attributes(credential: Credential, show_secrets: bool) -> dict[str, str]:
    shown = credential if show_secrets else credential.without_secrets()
    return dict(sorted(shown.attributes.items()))


def _cloud_row(name: str, shown: ShownCloud) -> list[object]:
    cloud = shown.cloud
    default = shown.default_region or cloud.regions[0].name
    tail = [shown.credential_count, shown.defined, cloud.description[:40]]
    return [name, len(cloud.regions), default, cloud.type, *tail]
