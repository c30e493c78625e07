"""Waiting for a model to settle. A failure ends the wait at once, with its cause."""

import time
from collections.abc import Callable
from typing import cast, get_args

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.domain.errors import GrigriError, Invalid, quoted
from grigri.domain.status import WorkloadState
from grigri.wire.status import AwaitSettled, AwaitStatus, Progress

_SHOWN_EVERY = 0.5
ASK_WHY = "'grigri why' says more"


class Failed(GrigriError):
    """What was waited for is in error."""


class TimedOut(GrigriError):
    """What was waited for is still under way."""


def workload_state(text: str) -> WorkloadState:
    if text not in (states := get_args(WorkloadState)):
        cause = f"{quoted(text)} is not a status that can be waited for"
        raise Invalid(cause, cure=f"use one of: {', '.join(sorted(states))}")
    return cast(WorkloadState, text)


def wait(client: Client, *names: str, timeout: float = 300, status: str | None = None) -> None:
    """Return when the model, or the named parts of it, have no work left, and any `status`."""
    state = None if status is None else workload_state(status)
    follow(lambda seconds: next_progress(client, names, seconds, state), timeout)


def follow(ask: Callable[[float], Progress], timeout: float) -> None:
    """Show what is pending until nothing is. `ask` may take that many seconds to answer."""
    deadline = time.monotonic() + timeout
    progress = ask(0)
    while progress.pending and not progress.failures:
        pending = "; ".join(progress.pending)
        if (left := deadline - time.monotonic()) <= 0:
            raise TimedOut(f"timed out after {timeout:g}s waiting for {pending}", cure=ASK_WHY)
        notices.progress(f"Waiting for {pending}")
        progress = ask(min(left, _SHOWN_EVERY))
    if progress.failures:
        raise Failed("; ".join(progress.failures), cure=ASK_WHY)


def next_progress(
    client: Client, names: tuple[str, ...], seconds: float, status: WorkloadState | None = None
) -> Progress:
    """The model's progress as soon as it has settled or failed, or else in a moment."""
    held = min(seconds, _SHOWN_EVERY)
    return client.call(AwaitStatus(status, names, held) if status else AwaitSettled(names, held))
