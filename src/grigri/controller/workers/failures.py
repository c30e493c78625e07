"""Failures in background work: their wording, and batches in which one holds up no other item."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from grigri.domain.errors import GrigriError, Interrupted

_MOST_NAMED = 3

_log = logging.getLogger(__name__)


def cause_of(error: Exception) -> str:
    """For status. A bug is logged whole, and shown by its first line: the rest may quote data."""
    said = str(error).encode(errors="backslashreplace").decode()  # A file's name may not be text.
    if isinstance(error, GrigriError):
        return said.strip() or "no reason was given"
    _log.error("unexpected failure", exc_info=error)
    first_line = said.partition("\n")[0]
    return f"unexpected {type(error).__name__}: {first_line}"


class Batch:
    """Every item gets its turn. The failures are raised together at the end."""

    def __init__(self) -> None:
        self._causes: list[str] = []

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._causes and error is None:
            named, rest = self._causes[:_MOST_NAMED], self._causes[_MOST_NAMED:]
            raise GrigriError("; ".join(named + [f"and {len(rest)} more"] * bool(rest)))

    @contextmanager
    def item(self, name: str = "") -> Iterator[None]:
        try:
            yield
        except Interrupted:
            raise  # The store's failure is no item's.
        except Exception as error:
            self._causes.append(": ".join(filter(None, [name, cause_of(error)])))
