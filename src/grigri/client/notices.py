"""Progress messages and warnings. They go to the logger `grigri`, or to a listener."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _log_progress(text: str) -> None:
    import logging

    logging.getLogger("grigri").info("%s", text)


def _log_warning(text: str) -> None:
    import logging

    logging.getLogger("grigri").warning("%s", text)


class Notices:
    def __init__(self) -> None:
        self.send_to(_log_progress, _log_warning)

    def send_to(self, progress: Callable[[str], None], warn: Callable[[str], None]) -> None:
        self.progress = progress
        self.warn = warn


notices = Notices()
