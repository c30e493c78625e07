"""Errors. Each has a cause and, where one is known, a cure; it prints as one line."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class GrigriError(Exception):
    """A failure that the user can understand without a traceback."""

    code = "failed"
    exit_code = 1  # of the command line

    def __init__(self, cause: str, *, cure: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.cure = cure

    def __str__(self) -> str:
        return f"{self.cause}; {self.cure}" if self.cure else self.cause


class Invalid(GrigriError):
    """The input is malformed, whatever the model holds."""

    code = "invalid"


class Misuse(Invalid):
    """The arguments are wrong in themselves. The command line exits with 2 for that."""

    exit_code = 2


class NotFound(GrigriError):
    """The input names something that does not exist."""

    code = "not-found"


class Conflict(GrigriError):
    """The input is well formed, but the model's present state rules it out."""

    code = "conflict"


class Disabled(Conflict):
    """A user has ruled this out with `disable-command`."""


class Outdated(Conflict):
    """An agent decided this before the controller was restored from a backup."""

    code = "outdated"


class Unsupported(GrigriError):
    """The input asks for something that grigri or this cloud cannot do."""

    code = "unsupported"


class Unauthenticated(GrigriError):
    """The caller's credential is missing or wrong."""

    code = "unauthenticated"


class Denied(GrigriError):
    """The caller is known, and may not do this."""

    code = "denied"


class Unavailable(GrigriError):
    """Something that is needed cannot be reached now. The same request may work later."""

    code = "unavailable"


class Interrupted(Unavailable):
    """The request was cut off, and may or may not have been carried out. Send it again."""

    code = "interrupted"


class failing_to:
    """Prefix any refusal raised inside with "cannot <action>: "."""

    def __init__(self, action: str) -> None:
        self._action = action

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, GrigriError):
            error.cause = f"cannot {self._action}: {error.cause}"


def error_class(code: str) -> type[GrigriError]:
    """The class that a code on the wire stands for."""
    kinds = (Invalid, NotFound, Conflict, Unsupported, Unauthenticated, Denied, Unavailable)
    narrower = (Outdated, Interrupted)
    return next((kind for kind in (*kinds, *narrower) if kind.code == code), GrigriError)


def escaped(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def quoted(text: object, limit: int = 120) -> str:
    """A user's text as it appears in a message: quoted, on one line, and not too long."""
    whole = str(text)
    shown = escaped(whole[:limit])
    return f'"{shown}…"' if len(whole) > limit else f'"{shown}"'


def first_few(names: Sequence[str], most: int) -> str:
    """The first of them, and a count of the rest: `a, b and 3 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
