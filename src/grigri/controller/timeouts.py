"""Timeouts on calls to a provider, whatever limits that provider has of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from grigri.clouds.protocol import PassingFailure

T = TypeVar("T")

LAUNCH_SECONDS = 1800.0  # It may have to fetch an image.
CALL_SECONDS = 300.0
SLOW_SECONDS = 30.0

# Entered once a call has taken SLOW_SECONDS, and left when it ends, so that a job can say so.
while_slow: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar(
    "while_slow", default=nullcontext
)


def with_timeout(seconds: float, call: Callable[[], T]) -> T:
    """A late call is left to end by itself; the instance poller releases what it makes."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, name="provider", daemon=True)
    thread.start()
    thread.join(min(seconds, SLOW_SECONDS))
    if not result.done() and seconds > SLOW_SECONDS:
        with while_slow.get()():
            thread.join(seconds - SLOW_SECONDS)
    if not result.done():
        raise PassingFailure(f"the provider did not answer within {seconds:g}s")
    return result.result()
