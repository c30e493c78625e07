"""What clients and operations know of LXD and Incus."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from grigri.charms.documents import read_text, read_yaml
from grigri.charms.fields import Fields
from grigri.clouds.descriptor import CredentialForm, Descriptor, FoundCredential, Warn, regions
from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import CloudDefinition, Credential
from grigri.domain.errors import GrigriError, Invalid, quoted
from grigri.domain.storage import StorageProvider

CREDENTIAL_KEYS = ("client-cert", "client-key", "server-cert")
_LXC_FOLDERS = (".config/lxc", "snap/lxd/current/.config/lxc", "snap/lxd/common/config")


def _find_credentials(warn: Warn) -> Iterator[FoundCredential]:
    folders = [Path(each) for each in [os.environ.get("LXD_CONF")] if each]
    for folder in folders + [Path.home() / each for each in _LXC_FOLDERS]:
        if not os.path.exists(config := folder / "config.yml"):
            continue
        for name, remote in Fields(read_yaml(config), str(config)).section("remotes").sections():
            is_server = remote.text("protocol") in ("", "lxd") and not remote.flag("public")
            if not is_server or remote.text("addr").startswith("unix:"):
                continue
            files = {
                "client-cert": "client.crt",
                "client-key": "client.key",
                "server-cert": f"servercerts/{name}.crt",
            }
            try:
                attributes = {key: read_text(folder / file) for key, file in files.items()}
            except GrigriError as error:
                warn(f"the LXD remote {quoted(name)} is left out: {error}")
                continue
            credential = Credential(name, "certificate", attributes)
            yield FoundCredential(f"LXD credential {quoted(name)}", credential)


def _project(cloud: CloudSpec, config: Mapping[str, Any]) -> str:
    usual = cloud.config.get("project") or "default"
    wanted: str = config.get("project") or usual
    return "" if wanted == usual else wanted


def _check_pool(attributes: Mapping[str, str]) -> None:
    if attributes.keys() - {"lxd-pool"} and not {"lxd-pool", "driver"} <= attributes.keys():
        raise Invalid(
            "these attributes describe a new pool in LXD", cure="give both lxd-pool and driver"
        )


DESCRIPTOR = Descriptor(
    "grigri.clouds.lxd.cloud:LxdCloud",
    built_in_cloud=CloudDefinition(
        "localhost", "lxd", regions("localhost"), "LXD Container Hypervisor", ("certificate",)
    ),
    credential_forms={"certificate": CredentialForm(CREDENTIAL_KEYS)},
    # One on this host is opened by its socket's permissions.
    needs_credential=lambda cloud: bool(cloud.spec().endpoint),
    find_credentials=_find_credentials,
    settings={"project": "The LXD project for the model's instances"},
    project=_project,
    environment=("INCUS_DIR", "INCUS_SOCKET", "LXD_DIR", "LXD_SOCKET"),
    storage=StorageProvider("lxd", makes_devices=False, check_pool=_check_pool),
    runs_lxd=True,
)
