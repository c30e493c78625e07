"""What python-libjuju needs of the client files and cannot make itself. Safe to repeat."""

from pathlib import Path

from grigri.client import hosted
from grigri.client.config.files import ClientFiles
from grigri.client.ssh.login import new_key_pair
from grigri.file_locks import locked


def prepare_for_libjuju(files: ClientFiles) -> None:
    _add_key(Path(files.folder))  # first, as a stopped controller refuses to start
    if (current := files.current_controller()) and files.is_hosted(current):
        hosted.start(files.hosted_folder(current))


def _add_key(folder: Path) -> None:
    """Its `add_model` puts this key in the model. The name is fixed, though the kind is not."""
    identity = folder / "ssh" / "juju_id_rsa"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with locked(identity.with_name("lock"), create=True):
        if not identity.exists():
            new_key_pair(str(identity), "juju-client-key")
