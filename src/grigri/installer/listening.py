"""Changing the address and the port of a controller on this host, and following it there."""

from contextlib import suppress

from grigri.client import hosted
from grigri.client.config.files import ClientFiles
from grigri.domain.errors import GrigriError
from grigri.hosting.subcommands import Listening
from grigri.wire.codec import encode


def change_listening(files: ClientFiles, name: str, wanted: Listening) -> list[str]:
    """Returns its endpoints. It need not be able to start, as a port in use may be why not."""
    folder, given = files.hosted_folder(name), encode(wanted)
    hosted.ask("check-listening", folder, given)
    try:
        endpoints: list[str] = hosted.run_subcommand("change-listening", folder, given, str)
    except GrigriError:
        with suppress(GrigriError):
            hosted.start(folder)
        raise
    files.update_controller(name, {"api-endpoints": endpoints})
    if not hosted.is_stopped(folder):
        hosted.start(folder)
    return endpoints
