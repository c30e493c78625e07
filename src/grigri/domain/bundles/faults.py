"""Collecting a bundle's errors, so that one message can list them all."""

from collections.abc import Iterator
from contextlib import contextmanager

from grigri.domain.errors import GrigriError, Invalid, Unavailable, quoted

MAX_LISTED = 50


class Faults:
    def __init__(self) -> None:
        self._names: dict[tuple[str, str], dict[str, None]] = {}  # by their kind and the cause
        self._subjects: set[tuple[str, str]] = set()

    @contextmanager
    def of(self, kind: str = "", name: str = "") -> Iterator[None]:
        """Record a refusal that is raised inside, and carry on after the block."""
        try:
            yield
        except Unavailable:
            raise  # It is no fault of the bundle's, and what follows would fail too.
        except GrigriError as error:
            self._subjects.add((kind, name))
            self._names.setdefault((kind, str(error)), {})[name] = None

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._subjects

    def refuse_if_any(self) -> None:
        found = [_fault(kind, list(names), cause) for (kind, cause), names in self._names.items()]
        if len(found) == 1:
            raise Invalid(found[0])
        if found:
            listed = " ".join(f"({n}) {text}." for n, text in enumerate(found[:MAX_LISTED], 1))
            some = f", the first {MAX_LISTED}" if len(found) > MAX_LISTED else ""
            raise Invalid(f"{len(found)} faults{some}: {listed}")


def _fault(kind: str, names: list[str], cause: str) -> str:
    """A cause that many share, such as the bundle's base, is given once."""
    if not kind:
        return cause
    plural = "s" if len(names) > 1 and not kind.endswith("s") else ""
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return f"{kind}{plural} {', '.join(map(quoted, names[:MAX_LISTED]))}{more}: {cause}"
