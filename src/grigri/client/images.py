"""This user's images for the local cloud, which the cloud's own program keeps."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from grigri.client.api import Client
from grigri.client.config.files import ClientFiles
from grigri.client.notices import notices
from grigri.domain.bases import Base, Runtime
from grigri.domain.errors import Unavailable, failing_to
from grigri.domain.images import has_official_image, image_server
from grigri.domain.model_config import DEFAULTS
from grigri.domain.variables import defaults_from_environment
from grigri.hosting.images import Image, ImageRequest, image_root, run_image_program
from grigri.wire.models import GetModelConfig
from grigri.wire.requests import Request


class LocalImages:
    def __init__(self, files: ClientFiles, progress: Callable[[str], None]) -> None:
        self._data = files.folder
        self._progress = progress

    def all(self) -> tuple[Image, ...]:
        return run_image_program(ImageRequest("list", self._data), self._progress)

    def add(self, base: Base, source: str, sha256: str) -> Image:
        return run_image_program(
            ImageRequest("add", self._data, str(base), source, sha256), self._progress
        )[0]

    def add_official(self, base: Base, server: str) -> Image:
        """The server's current one, in place of any other."""
        return run_image_program(
            ImageRequest("update", self._data, str(base), server), self._progress
        )[0]

    def ensure(self, base: Base, server: str) -> None:
        """Download the official image, unless the base has one."""
        with failing_to(f"download the image of {base}"):
            request = ImageRequest("ensure", self._data, str(base), server)
            run_image_program(request, lambda text: self._progress(f"Image of {base}: {text}"))

    def remove(self, base: Base) -> None:
        run_image_program(ImageRequest("remove", self._data, str(base)), self._progress)


def download_images(client: Client, request: Request[Any], runtimes: Iterable[Runtime]) -> None:
    """Do now, where the user sees it, what the controller would do for the request's machines."""
    missing = dict.fromkeys(runtime.base for runtime in runtimes if runtime.needs_image)
    if missing and client.is_on_this_host and (server := _server(client)):
        client.plan(request)  # A refusal should not wait for a download.
        for base in missing:
            LocalImages(client.files, notices.progress).ensure(base, server)


def base_root(
    base: Base, progress: Callable[[str], None], client: Client | None = None
) -> Path | None:
    """The root filesystem of a base, if this user has it or may download it and can."""
    files = client.files if client else ClientFiles()
    root = image_root(Path(files.folder), str(base))
    if not root.exists() and has_official_image(base) and (server := _server(client)):
        try:
            LocalImages(files, progress).ensure(base, server)
        except Unavailable as error:
            notices.warn(error.cause)
    return root if root.exists() else None


def _server(client: Client | None) -> str | None:
    config = client.call(GetModelConfig()) if client else {}
    chosen = {key: each.value for key, each in config.items() if each.source != "default"}
    settings = DEFAULTS | defaults_from_environment() | chosen
    is_public = settings["charmhub-url"] == DEFAULTS["charmhub-url"]
    return image_server(str(settings["image-metadata-url"]), uses_public_store=is_public)
