"""How a command is declared. Parsing, help and completion all read the same declaration."""

from __future__ import annotations

from grigri.domain.errors import Invalid, quoted
from grigri.domain.flags import Flag, switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class Arguments:
    """A parsed command line: its `words`, and each flag's value as an attribute."""

    def __init__(self, words: list[str], values: dict[str, Any], given: set[str]) -> None:
        self.words = words
        self.given = given  # the keys of the flags that are on the line
        vars(self).update(values)

    def word(self, index: int) -> str | None:
        return self.words[index] if index < len(self.words) else None

    if TYPE_CHECKING:

        def __getattr__(self, key: str) -> Any: ...


class Command:
    """Decorates a function whose docstring is the command's help."""

    run: Callable[[Arguments], None]

    def __init__(
        self,
        usage: str,
        *flags: Flag,
        name: str = "",
        alias: str = "",
        lacks: str = "",
        flags_end_at_word: bool = False,
        completes: dict[str, str] | None = None,
    ) -> None:
        """
        `usage` decides how many words are taken: "<needed> [<optional>] [<any number>...]".
        `name` is by default the function's, with hyphens for its underscores.
        `lacks` names the flags that Juju has here and grigri refuses.
        A shell completes a word like <unit or machine> with such names. For a word of `usage`
        that does not say so itself, `completes` does: {"target": "unit or machine"}.
        """
        self.name = name
        self.alias = alias
        self.usage = usage
        self.flags = flags
        self.lacks = lacks.split()
        self.flags_end_at_word = flags_end_at_word
        self.completes = completes or {}

    def __call__(self, run: Callable[[Arguments], None]) -> Command:
        self.run = run
        self.name = self.name or run.__name__.replace("_", "-")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, self.alias) if self.alias else (self.name,)

    @property
    def needed_words(self) -> list[str]:
        return [part.partition(">")[0] for part in self.usage.partition("[")[0].split("<")[1:]]

    @property
    def most_words(self) -> int | None:
        return None if "..." in self.usage else self.usage.count("<")

    @property
    def summary(self) -> str:
        return self.description.partition("\n")[0]

    @property
    def description(self) -> str:
        from inspect import getdoc

        return getdoc(self.run) or ""


def count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise Invalid(f"{quoted(text)} is not a whole number")
    if len(text) > 9:
        raise Invalid(f"{quoted(text)} is too large")
    return int(text)


def duration(text: str) -> float:
    from grigri.domain.times import parse_duration

    return parse_duration(text)


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise Invalid(f"{quoted(text)} is unknown", cure=f"use {', '.join(choices)}")
        return text

    return read


def comma_separated(values: Sequence[str]) -> tuple[str, ...]:
    """The items of a repeated flag whose values are lists."""
    return tuple(item.strip() for value in values for item in value.split(","))


def output_flags(*formats: str) -> tuple[Flag, Flag]:
    """--format, whose default is the first of `formats`, and --output."""

    def read(text: str) -> str:
        if text not in formats:
            raise Invalid(f"unknown format {quoted(text)}", cure=f"use {', '.join(formats)}")
        return text

    return (
        Flag("format", f"Output format ({'|'.join(formats)})", read=read, default=formats[0]),
        Flag("output o", "Write the output to this file"),
    )


ENTITY = "application, unit or machine"

MODEL = Flag("model m", "Model to operate in: [<controller>:][<owner>/]<model>", completes="model")
CONTROLLER = Flag("controller c", "Controller to operate in", completes="controller")
DRY_RUN = switch("dry-run", "Change nothing, and say what would be changed")
NO_PROMPT = switch("no-prompt", "Do not ask for confirmation")
UTC = switch("utc", "Show times in UTC")
COLOR = switch("color", "Use colour, even when the output is not a terminal")
NO_COLOR = switch("no-color", "Use no colour")
DESTROY_STORAGE = switch("destroy-storage", "Destroy attached storage")
RELEASE_STORAGE = switch("release-storage", "Leave storage in the cloud")
FORCE_REMOVAL = switch("force", "Skip hooks that fail, or that have not ended within a minute")
NO_WAIT = switch("no-wait", "With --force, do not wait for any hook")

GLOBAL_FLAGS = (
    switch("help h", "Show help"),
    switch("quiet q", "Show no notes or progress"),
    switch("verbose v", "Show progress, even when the output is not a terminal"),
    switch("debug", "Show the traceback of an error"),
    switch("no-browser-login B", "Never open a browser to log in"),
    switch("show-log", "Write this command's log to standard error"),
    Flag("log-file", "Add this command's log to a file"),
    Flag("logging-config", "The least level that is logged, like <root>=WARNING"),
)
