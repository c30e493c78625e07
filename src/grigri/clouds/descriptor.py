"""A provider's descriptor: what is known of a type of cloud without asking the cloud.

Clients and operations read descriptors, so a module that holds one imports no SDK.
"""

import getpass
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import CloudDefinition, Credential, Region
from grigri.domain.storage import StorageProvider

Warn = Callable[[str], None]


@dataclass(frozen=True)
class CredentialForm:
    """What a credential of one auth-type holds: these attributes and no others."""

    attributes: tuple[str, ...]
    check: Callable[[Credential], object] | None = None  # raises `Invalid`, and quotes no value


@dataclass(frozen=True)
class FoundCredential:
    """One that a cloud's own tools have left on this host."""

    label: str  # in the menu of `autoload-credentials`
    credential: Credential
    region: str = ""


@dataclass(frozen=True)
class Descriptor:
    cloud: str  # "module:Class" of the `Cloud`, which is imported when it is first used
    extra: str = ""  # of grigri, with the SDK. A plug-in depends on its own.

    public_clouds: tuple[CloudDefinition, ...] = ()  # a user's cloud may take the name of one
    built_in_cloud: CloudDefinition | None = None  # on this host; the type's name also means it
    example_endpoint: str = ""  # given, it makes an endpoint required

    credential_forms: Mapping[str, CredentialForm] = field(default_factory=dict)  # by auth-type
    # By default a cloud needs one if there are forms, or if its auth-types lack "empty".
    needs_credential: Callable[[CloudDefinition], bool] | None = None
    # It contacts nothing, and warns of what it passes over without quoting a file's content.
    find_credentials: Callable[[Warn], Iterable[FoundCredential]] | None = None

    # The model settings that it adds, and what each is for. A value is a line of text.
    settings: Mapping[str, str] = field(default_factory=dict)
    # For a cloud with the setting "project": the `CloudSpec.project` of a model with this config.
    project: Callable[[CloudSpec, Mapping[str, Any]], str] | None = None
    environment: tuple[str, ...] = ()  # the variables that a controller on this host keeps for it

    storage: StorageProvider | None = None  # for a cloud that `HasVolumes`
    runs_lxd: bool = False  # whether its machines are LXD's, and so take charms' profiles


def regions(names: str) -> tuple[Region, ...]:
    """From names with spaces between them. The first is the default."""
    return tuple(map(Region, names.split()))


def config_path(variable: str, in_home: str) -> Path:
    """Where a tool keeps a file, unless the environment names another place."""
    # `Path.expanduser` would raise for a user that does not exist.
    return Path(os.path.expanduser(os.environ.get(variable) or Path.home() / in_home))


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "default"
