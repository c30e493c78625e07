"""Timeouts on calls to a provider, whatever limits that provider has of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from grigri.clouds.protocol import PassingFailure

T = TypeVar("T")

LAUNCH_SECONDS = 1800.0  # It may have to fetch an image.
CALL_SECONDS = 300.0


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
    thread.join(seconds)
    if not result.done():
        raise PassingFailure(f"the provider did not answer within {seconds:g}s")
    return result.result()
