"""Tools for resources. A unit's copy is replaced whole, and only by a checked download."""

import hashlib
from pathlib import Path

from grigri.agent.tools.command import Call, Tool
from grigri.agent.tools.formats import Verbatim
from grigri.domain.errors import GrigriError, Misuse, quoted
from grigri.wire.resources import FindResource


def resource_get(call: Call) -> str:
    """Fetch one of the charm's resources, and print the path of its file."""
    [name], context = call.at_most(1), call.context
    if not name:
        raise Misuse("missing required resource name")
    wanted = context.call(FindResource(context.unit.name, name))
    folder = context.layout.unit(context.unit.name).home / "resources"
    path, apart = folder / wanted.filename, folder / name / wanted.filename
    # An earlier agent kept each file apart, and a charm may have stored that path.
    if wanted.shared or apart.is_file() or path.is_dir():
        path = apart
    try:
        if not path.exists() or _digest_of(path) != wanted.digest:
            context.api.download_blob(wanted.digest, path)
    except OSError as error:
        raise GrigriError(f"cannot save the resource {quoted(name)}: {error.strerror}") from None
    return Verbatim(path)


def _digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


TOOLS = (Tool("resource-get", "<resource name>", resource_get, prints=True),)
