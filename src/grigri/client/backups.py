"""Fetching a backup from a running controller, and checking one that is in a file."""

import os
import stat
from pathlib import Path
from urllib.parse import urlencode

from grigri.client.api import Client
from grigri.domain.errors import Invalid, quoted
from grigri.durable import replacing
from grigri.wire.backup_archive import check_archive
from grigri.wire.backups import BACKUP_PATH, Manifest, check_notes


def download_backup(client: Client, path: str, notes: str) -> Manifest:
    """The file appears only once it is whole and has been read back."""
    route = f"{BACKUP_PATH}?{urlencode({'notes': check_notes(notes)}, errors='replace')}"
    if os.path.exists(path) and not os.path.isfile(path):
        raise Invalid(f"{quoted(path)} is not a file", cure="give --filename the name of one")
    try:
        with replacing(Path(path).resolve()) as file:
            client.download(route, file)
            file.seek(0)
            return check_archive(file)
    except OSError as error:
        raise Invalid(f"cannot write {quoted(path)}: {error.strerror}") from None


def read_backup(path: str) -> Manifest:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Invalid(f"{quoted(path)} is not a file")
        with open(path, "rb") as file:
            return check_archive(file)
    except OSError as error:
        raise Invalid(f"cannot read {quoted(path)}: {error.strerror}") from None
