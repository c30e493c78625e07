"""Fetching a backup from a running controller, and checking one that is in a file."""

import os
import stat
from pathlib import Path
from urllib.parse import urlencode

from grigri.client.api import Client
from grigri.domain.errors import Invalid, quoted
from grigri.durable import draft_in, rename_to_free, replacing
from grigri.hosting.backup_archive import check_archive
from grigri.wire.backups import BACKUP_PATH, Manifest, backup_names, check_notes


def download_backup(client: Client, path: str, notes: str) -> Manifest:
    """The file appears only once it is whole and has been read back."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Invalid(f"{quoted(path)} is not a file", cure="give --filename the name of one")
    return _download(client, Path(path), notes, path)


def add_backup(client: Client, folder: str, notes: str) -> tuple[Path, Manifest]:
    """Download one under a name of its own, so that it replaces no other."""
    draft = draft_in(Path(folder))
    manifest = _download(client, draft, notes, os.path.abspath(folder))
    return rename_to_free(draft, backup_names(manifest.created)), manifest


def _download(client: Client, path: Path, notes: str, shown: str) -> Manifest:
    route = f"{BACKUP_PATH}?{urlencode({'notes': check_notes(notes)}, errors='replace')}"
    try:
        with replacing(path.resolve()) as file:
            client.download(route, file)
            file.seek(0)
            return check_archive(file)
    except OSError as error:
        raise Invalid(f"cannot write {quoted(shown)}: {error.strerror}") from None


def read_backup(path: str) -> Manifest:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Invalid(f"{quoted(path)} is not a file")
        with open(path, "rb") as file:
            return check_archive(file)
    except OSError as error:
        raise Invalid(f"cannot read {quoted(path)}: {error.strerror}") from None
