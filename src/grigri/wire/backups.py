"""Backing up, restoring and upgrading a controller."""

import time
from collections.abc import Iterator
from dataclasses import field
from itertools import count

from grigri.domain.errors import Invalid
from grigri.domain.frozen import frozen
from grigri.wire.requests import ControllerRequest

# GET a new backup; the query may give its `notes`.
BACKUP_PATH = "/v1/backup"
MAX_NOTES = 1000
ONE_NODE = "the restored controller has one node; run 'grigri enable-ha'"


@frozen
class Release:
    version: str
    schema: str  # the last migration of its store

    def __str__(self) -> str:
        return f"{self.version} (store format {self.schema})"


@frozen
class ShowRelease(ControllerRequest[Release]):
    any_release = True


@frozen
class Manifest:
    """What a backup is of."""

    release: Release
    created: float
    notes: str
    uuid: str
    name: str
    port: int  # the one that its agents know
    models: dict[str, str]  # UUIDs by owner/name
    cloud_type: str


@frozen
class RestoreParams:
    """What the subcommand `restore` reads."""

    archive: str  # a path on the controller's host
    name: str
    password: str = field(default="", repr=False)  # for admin; empty keeps the backup's
    database: str = field(default="", repr=False)  # empty keeps the folder's
    predecessor: str = ""  # another folder on that host, where the backup's controller lived


@frozen
class Restored:
    api_endpoints: list[str]
    ca_cert: str
    cloud: str
    region: str
    cloud_type: str
    warnings: list[str]
    left: list[str]  # where it cannot clear what an overwritten controller had, and why


def backup_name(created: float) -> str:
    return time.strftime("juju-backup-%Y%m%d-%H%M%S.tar.gz", time.gmtime(created))


def backup_names(created: float) -> Iterator[str]:
    """If a second's name is taken, a later second's keeps the form and the order."""
    return map(backup_name, count(created))


def check_notes(notes: str) -> str:
    if len(notes) > MAX_NOTES:
        raise Invalid(f"the notes are longer than {MAX_NOTES} characters", cure="shorten them")
    return notes
