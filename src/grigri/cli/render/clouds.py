"""Clouds and credentials in the documents and tables that Juju shows them in."""

from grigri.cli.render.table import table
from grigri.client.config.cloud_formats import Keyring, cloud_entry
from grigri.client.config.clouds import built_in_clouds, public_clouds
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.wire.requests import Document

_CLOUD_HEADERS = ("Cloud", "Regions", "Default", "Type", "Credentials", "Source", "Description")


def client_cloud(cloud: CloudDefinition, keyring: Keyring) -> Document:
    source = "public" if cloud in public_clouds().values() else "local"
    source = "built-in" if cloud in built_in_clouds().values() else source
    extras = {
        "default-region": keyring.default_region,
        "credential-count": len(keyring.credentials),
    }
    return _cloud(cloud, source) | {key: value for key, value in extras.items() if value}


def controller_cloud(cloud: CloudDefinition) -> Document:
    return _cloud(cloud, "public")  # Juju's word for whatever a controller holds


def cloud_tables(on_client: dict[str, Document], on_controller: dict[str, Document]) -> str:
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


def keyring_document(keyring: Keyring, show_secrets: bool) -> Document:
    def entry(credential: Credential) -> Document:
        details = attributes(credential, show_secrets)
        return {"auth-type": credential.auth_type, **({"details": details} if details else {})}

    document = {
        "default-credential": keyring.default_credential,
        "default-region": keyring.default_region,
        "cloud-credentials": {name: entry(each) for name, each in keyring.credentials.items()},
    }
    return {key: value for key, value in document.items() if value}


def keyring_yaml(document: Document) -> Document:
    """Juju's YAML leaves out two levels of keys that its JSON has."""
    defaults = {key: value for key, value in document.items() if key != "cloud-credentials"}
    return defaults | {
        name: {"auth-type": entry["auth-type"], **entry.get("details", {})}
        for name, entry in document.get("cloud-credentials", {}).items()
    }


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


def _cloud(cloud: CloudDefinition, source: str) -> Document:
    renamed = {"ca-certificates": "ca-credentials"}
    entry = {renamed.get(key, key): value for key, value in cloud_entry(cloud).items()}
    return {"defined": source, **entry}


def _cloud_row(name: str, cloud: Document) -> list[object]:
    default = cloud.get("default-region") or next(iter(cloud["regions"]))
    tail = [cloud.get("credential-count", 0), cloud["defined"], cloud.get("description", "")[:40]]
    return [name, len(cloud["regions"]), default, cloud["type"], *tail]
