"""The downloads that machines wait for: one for each base, in the background."""

import threading
from pathlib import Path

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.bases import Base
from grigri.domain.errors import GrigriError
from grigri.hosting.images import ImageRequest, run_image_program


class _Download(threading.Thread):
    def __init__(self, order: ImageRequest) -> None:
        super().__init__(name="image", daemon=True)
        self._order = order
        self.progress = "Starting"
        self.failure: Exception | None = None

    def run(self) -> None:
        try:
            run_image_program(self._order, lambda text: setattr(self, "progress", text))
        except (GrigriError, OSError) as error:
            self.failure = error


class ImageDownloads:
    def __init__(self, data: Path) -> None:
        self._data = data
        self._lock = threading.Lock()
        self._latest: dict[Base, _Download] = {}
        self._joined: dict[str, _Download] = {}  # by waiter

    def progress(self, base: Base, server: str, waiter: str) -> str:
        with self._lock:
            download = self._joined.pop(waiter, None) or self._running(base, server)
            if download.is_alive():
                self._joined[waiter] = download
            elif download.failure:
                raise PermanentFailure(f"cannot download the image of {base}: {download.failure}")
            return download.progress

    def forget(self, waiter: str) -> None:
        self._joined.pop(waiter, None)

    def _running(self, base: Base, server: str) -> _Download:
        if not (base in self._latest and self._latest[base].is_alive()):
            self._latest[base] = _Download(
                ImageRequest("ensure", str(self._data), str(base), server)
            )
            self._latest[base].start()
        return self._latest[base]
