"""Waiting for a model to settle. A failure ends the wait at once, with its cause."""

import time

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.domain.errors import GrigriError
from grigri.wire.status import AwaitSettled, Progress

_SHOWN_EVERY = 0.5
_ASK_WHY = "'grigri why' says more"


class Failed(GrigriError):
    """What was waited for is in error."""


class TimedOut(GrigriError):
    """What was waited for is still under way."""


def wait(client: Client, *names: str, timeout: float = 300) -> None:
    """Return when the model, or the named parts of it, have no work left."""
    deadline = time.monotonic() + timeout
    progress = client.call(AwaitSettled(names))
    while progress.pending and not progress.failures:
        pending = "; ".join(progress.pending)
        if (left := deadline - time.monotonic()) <= 0:
            raise TimedOut(f"timed out after {timeout:g}s waiting for {pending}", cure=_ASK_WHY)
        notices.progress(f"Waiting for {pending}")
        progress = next_progress(client, names, left)
    if progress.failures:
        raise Failed("; ".join(progress.failures), cure=_ASK_WHY)


def next_progress(client: Client, names: tuple[str, ...], seconds: float) -> Progress:
    """The model's progress as soon as it has settled or failed, or else in a moment."""
    return client.call(AwaitSettled(names, wait=min(seconds, _SHOWN_EVERY)))
