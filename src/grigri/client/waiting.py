"""Waiting for a model to settle. A failure ends the wait at once, with its cause.

`wait` starts while a machine boots or a hook runs, often on the same host. So as not to slow them,
it imports no request's class.
"""

from __future__ import annotations

import time
from types import SimpleNamespace

from grigri.client.api import Client
from grigri.client.notices import notices
from grigri.domain.errors import GrigriError, Invalid, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from grigri.domain.status import WorkloadState
    from grigri.wire.status import Progress

_SHOWN_EVERY = 0.5
ASK_WHY = "'grigri why' says more"


class Failed(GrigriError):
    """What was waited for is in error."""


class TimedOut(GrigriError):
    """What was waited for is still under way."""


def workload_state(text: str) -> WorkloadState:
    from typing import cast, get_args

    from grigri.domain.status import WorkloadState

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
    if status:
        reply = client.call_route("await-status", status=status, names=names, wait=held)
    else:
        reply = client.call_route("await-settled", any_release=True, names=names, wait=held)
    return SimpleNamespace(**reply)  # type: ignore[return-value]  # It has the same fields.
