"""The clouds and credentials that this client knows. A change leaves other entries as they are."""

import os
from collections.abc import Callable
from pathlib import Path

from grigri.charms.documents import ParsedYaml, read_bytes
from grigri.charms.fields import Fields
from grigri.client.config.cloud_formats import (
    Entry,
    Keyring,
    cloud_entry,
    keyring_entry,
    parse_cloud,
    parse_keyring,
    private_section,
    with_files_read,
)
from grigri.client.config.files import ClientFiles
from grigri.client.config.yaml_files import delete_copy, write_mapping
from grigri.clouds.credentials import check_credential, needs_credential
from grigri.clouds.registry import JUJU_CLOUD_TYPES, descriptor_of, descriptors, load_descriptor
from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.domain.model_config import is_text_setting
from grigri.file_locks import locked


class ClientClouds:
    def __init__(self, files: ClientFiles) -> None:
        self._folder = files.folder

    def personal(self) -> dict[str, CloudDefinition]:
        return {name: parse_cloud(name, entry) for name, entry in self._read("clouds").sections()}

    def all(self) -> dict[str, CloudDefinition]:
        """A personal cloud hides a public one of the same name."""
        return public_clouds() | built_in_clouds() | self.personal()

    def find(self, name: str) -> CloudDefinition | None:
        clouds = self.all()
        return clouds.get(name) or clouds.get(unaliased(name))

    def cloud(self, name: str) -> CloudDefinition:
        if cloud := self.find(name):
            return cloud
        if name in JUJU_CLOUD_TYPES:
            load_descriptor(JUJU_CLOUD_TYPES[name])
        raise NotFound(
            f"unknown cloud {quoted(name)}",
            cure="run 'grigri clouds --all' to list them, or 'grigri add-cloud' to add one",
        )

    def put_cloud(self, cloud: CloudDefinition) -> None:
        self._change("clouds", cloud.name, lambda: cloud_entry(cloud))

    def remove_cloud(self, name: str) -> None:
        self._change("clouds", name, dict)

    def keyrings(self) -> dict[str, Keyring]:
        return keyrings_in(self._read("credentials"))

    def keyring(self, cloud: str) -> Keyring:
        return parse_keyring(private_section(self._read("credentials"), cloud))

    def change_keyring(self, cloud: str, change: Callable[[Keyring], Keyring]) -> None:
        self._change("credentials", cloud, lambda: keyring_entry(change(self.keyring(cloud))))

    def credential(self, cloud: str, name: str = "") -> Credential | None:
        """The one named, else the default, else the only one; ready to be sent."""
        keyring = self.keyring(cloud)
        if name := name or keyring.default_credential:
            found = keyring.credentials.get(name)
        elif len(keyring.credentials) > 1:
            raise Invalid(
                f"cloud {quoted(cloud)} has more than one credential",
                cure=f"choose one with --credential or 'grigri default-credential {cloud} NAME'",
            )
        else:
            found = next(iter(keyring.credentials.values()), None)
        return found and with_files_read(found)

    def spec(self, cloud: CloudDefinition, region: str, credential_name: str) -> CloudSpec:
        """A region and a credential of the cloud, with this client's defaults for blanks."""
        load_descriptor(cloud.type)
        region = cloud.region(region or self.keyring(cloud.name).default_region).name
        credential = self.credential(cloud.name, credential_name)
        if credential:
            check_credential(cloud, credential)
        elif credential_name or needs_credential(cloud):
            raise no_credential(cloud.name, credential_name)
        return cloud.spec(region, credential)

    def _read(self, kind: str) -> Fields:
        return private_section(self._document(kind), kind)

    def _document(self, kind: str) -> Fields:
        path = self._path(kind)
        delete_copy(str(path))  # Earlier releases kept one, which nothing reads.
        return _read_document(path, kind) if path.exists() else Fields(None, str(path))

    def _path(self, kind: str) -> Path:
        return Path(self._folder, f"{kind}.yaml")

    def _change(self, kind: str, name: str, make_entry: Callable[[], Entry]) -> None:
        """An empty entry is removed."""
        with locked(os.path.join(self._folder, ".files.lock"), create=True):
            document = self._document(kind)
            entries = private_section(document, kind).raw | {name: make_entry()}
            if not entries[name]:
                del entries[name]
            write_mapping(str(self._path(kind)), document.raw | {kind: entries}, with_copy=False)


def public_clouds() -> dict[str, CloudDefinition]:
    last_first = reversed(descriptors().values())  # so that no plug-in hides one of grigri's
    return {cloud.name: cloud for each in last_first for cloud in each.public_clouds}


def built_in_clouds() -> dict[str, CloudDefinition]:
    clouds = filter(None, (each.built_in_cloud for each in reversed(descriptors().values())))
    return {cloud.name: cloud for cloud in clouds}


def unaliased(name: str) -> str:
    """The name of a type also means its built-in cloud: "lxd" is "localhost"."""
    cloud = descriptor_of(name).built_in_cloud
    return cloud.name if cloud else name


def read_entries(path: Path, kind: str) -> Fields:
    """What a file has under its one top key, "clouds" or "credentials"."""
    return private_section(_read_document(path, kind), kind)


def _read_document(path: Path, kind: str) -> Fields:
    data, source = read_bytes(path), quoted(path, 300)
    try:
        parsed = ParsedYaml(data, source=source)
        content = parsed.document(is_text=_is_text)
    except Invalid as error:
        place, _, problem = error.cause.removeprefix(source).partition(": ")
        if kind != "credentials" or '"' not in problem:
            raise
        # What it quotes may be a secret.
        cure = "put the value in quotes, and give each key once"
        raise Invalid(f"{source}{place}: invalid YAML", cure=cure) from None
    if kind == "clouds" and _are_bare_clouds(content):
        content = {kind: parsed.document(is_text=lambda keys: _is_text((kind, *keys)))}
    if content and not (isinstance(content, dict) and kind in content):
        raise Invalid(f"{source} has no {kind}", cure=f'indent them under a line "{kind}:"')
    document = Fields(content or None, source)
    document.check_indent(("clouds", "credentials"))
    return document


def _are_bare_clouds(content: object) -> bool:
    """As `clouds --format yaml` prints them, with no "clouds" line above. Juju takes that too."""
    if not isinstance(content, dict) or "clouds" in content:
        return False
    return all(isinstance(entry, dict) and "type" in entry for entry in content.values())


def _is_text(keys: tuple[str, ...]) -> bool:
    switches = ("skip-tls-verify", "is-controller-cloud")
    return "credentials" in keys[:1] or (
        is_text_setting(keys[2:]) and set(keys).isdisjoint(switches)
    )


def keyrings_in(entries: Fields) -> dict[str, Keyring]:
    return {cloud: parse_keyring(private_section(entries, cloud)) for cloud in entries.raw}


def no_credential(cloud: str, name: str = "") -> NotFound:
    return NotFound(
        f"this client has no credential {quoted(name) + ' ' if name else ''}"
        f"for cloud {quoted(cloud)}",
        cure=f"add one with 'grigri add-credential {cloud} -f FILE --client'",
    )
