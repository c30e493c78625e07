"""Destroying a controller wherever it runs, and removing it from the client's files."""

import glob
import os

from grigri.client import hosted
from grigri.client.config.files import SSH_HOST_KEY, ClientFiles
from grigri.installer.bootstrap import bootstrap_lock
from grigri.installer.on_cloud import destroy_on_cloud
from grigri.installer.teardown import destroy_over_ssh


def destroy(files: ClientFiles, name: str, *, force: bool = True) -> list[str]:
    """Stop the controller, release its instances and forget it. Safe to repeat.

    Returns a line about each cloud that `force` made it leave as it was.
    """
    with bootstrap_lock(files):
        details = {} if files.is_hosted(name) else files.controllers().get(name, {})
        if files.is_launched(name):
            left = destroy_on_cloud(files, name, force=force)
        elif details.get(SSH_HOST_KEY):
            left = destroy_over_ssh(files, name, force=force)
        else:
            _rescue_backups(files, name)
            left = hosted.destroy(files.hosted_folder(name), force=force)
        files.remove_controller(name)
    return left


def _rescue_backups(files: ClientFiles, name: str) -> None:
    """One of them may be all that is left of a controller that a restore replaced."""
    folder = files.backups_folder(name)
    for path in glob.glob(os.path.join(glob.escape(files.hosted_folder(name)), "backups", "*")):
        os.makedirs(folder, 0o700, exist_ok=True)
        os.rename(path, os.path.join(folder, os.path.basename(path)))
