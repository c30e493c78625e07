"""Tools for resources. A unit's copy is replaced whole, and only by a checked download."""

import hashlib
from pathlib import Path

from grigri.agent.api.client import ApiClient
from grigri.agent.tools.command import Call, Tool
from grigri.agent.tools.flags import Misuse
from grigri.agent.tools.formats import Verbatim
from grigri.domain.errors import GrigriError, Invalid, quoted
from grigri.wire import paths
from grigri.wire.resources import FindResource


def resource_get(call: Call) -> str:
    """Fetch one of the charm's resources, and print the path of its file."""
    [name], context = call.at_most(1), call.context
    if not name:
        raise Misuse("missing required resource name")
    wanted = context.ask(FindResource(context.unit.name, name))
    folder = context.layout.unit(context.unit.name).home / "resources"
    path, apart = folder / wanted.filename, folder / name / wanted.filename
    # An earlier agent kept each file apart, and a charm may have stored that path.
    if wanted.shared or apart.is_file() or path.is_dir():
        path = apart
    try:
        if not path.exists() or _digest_of(path) != wanted.digest:
            _download(context.api, wanted.digest, path)
    except OSError as error:
        raise GrigriError(f"cannot save the resource {quoted(name)}: {error.strerror}") from None
    return Verbatim(path)


def _download(api: ApiClient, digest: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.part")
    try:
        if api.download(paths.blob_path(digest), draft) != digest:
            raise Invalid(f"the download of {quoted(path.name)} does not match its SHA-256")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _digest_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


TOOLS = (Tool("resource-get", "<resource name>", resource_get, prints=True),)
