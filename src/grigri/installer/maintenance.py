"""Upgrading or restoring a controller that is installed on other hosts.

New software is unpacked beside the old while that still serves, and the old is put back unless
the step that needed the new one succeeds.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence

from grigri.domain.errors import GrigriError
from grigri.installer import installation
from grigri.installer.installation import HOME, SETTINGS, STATE, UNIT, RootShell
from grigri.wire.backups import Restored, RestoreParams
from grigri.wire.codec import decode, encode

Notify = Callable[[str], None]

ARCHIVE = f"{STATE}/restoring.tar.gz"
_LIB, _NEW, _OLD = f"{HOME}/lib", f"{HOME}/lib.new", f"{HOME}/lib.old"
_CHUNK = 256 * 1024
# A swap that was cut off has left only the old software, which must then be kept.
_SWAP = f"set -e; if [ -d {_LIB} ]; then rm -rf {_OLD}; mv {_LIB} {_OLD}; fi; mv {_NEW} {_LIB}"
_SWAP_BACK = f"set -e; [ -d {_NEW} ] || mv {_LIB} {_NEW}; [ -d {_LIB} ] || mv {_OLD} {_LIB}"


def upgrade(hosts: Sequence[RootShell], cloud_type: str, progress: Notify) -> None:
    """The hosts are those of all the nodes."""
    with _new_software(hosts, cloud_type, progress):
        progress("Migrating the store")
        installation.run_subcommand(hosts[0], "migrate")
    for host in hosts:
        start(host)


def restore(
    host: RootShell, cloud_type: str, archive: str, params: RestoreParams, progress: Notify
) -> Restored:
    """Leaves the controller stopped."""
    try:
        progress("Uploading the backup")
        with open(archive, "rb") as file:
            receive = ("sh", "-c", f"umask 077; cat > {ARCHIVE}")
            host.feed(receive, iter(lambda: file.read(_CHUNK), b""))
        with _new_software([host], cloud_type, progress):
            progress("Loading the backup")
            return decode(
                Restored, installation.run_subcommand(host, "restore", encode(params).decode())
            )
    finally:
        with contextlib.suppress(GrigriError):
            host.run(f"rm -f {ARCHIVE}")


def start(host: RootShell) -> None:
    host.run(f"systemctl enable --quiet --now {UNIT}")


def decommission(host: RootShell, uuid: str) -> None:
    """Without its settings the folder is no controller's, and so can neither serve nor purge."""
    if installation.stop(host, uuid):
        host.run(f"set -e; systemctl disable --quiet {UNIT}; mv {SETTINGS} {SETTINGS}.old")


@contextlib.contextmanager
def _new_software(hosts: Sequence[RootShell], cloud_type: str, progress: Notify) -> Iterator[None]:
    """Inside, the controller is stopped. If anything fails, it serves again as it was."""
    for host in hosts:
        software = installation.software_for(host, cloud_type, progress, replacing=True)
        host.run(f"umask 022; rm -rf {_NEW}; mkdir {_NEW}")
        installation.upload(host, software, progress, _NEW)
    try:
        progress("Stopping the controller")
        for host in hosts:
            host.run(f"systemctl stop {UNIT}")
            host.run(_SWAP)
        yield
    except GrigriError:
        for host in hosts:
            with contextlib.suppress(GrigriError):
                host.run(_SWAP_BACK)
                start(host)
        raise
