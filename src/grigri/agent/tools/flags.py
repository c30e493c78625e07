"""Hook tools' command lines, read as Juju reads them: flags anywhere, until `--`."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from grigri.domain.errors import GrigriError, Invalid, quoted
from grigri.domain.frozen import frozen

_TRUTH = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False}


class Misuse(GrigriError):
    """The command line is wrong. The tool exits with status 2."""


@contextmanager
def as_misuse() -> Iterator[None]:
    """Around the parsing of an argument."""
    try:
        yield
    except Invalid as error:
        raise Misuse(error.cause, cure=error.cure) from None


@frozen
class Flag:
    names: tuple[str, ...]  # the last is its key
    summary: str
    takes_value: bool = False

    @property
    def spelling(self) -> str:
        return ", ".join(map(_dashed, self.names))


HELP = Flag(("h", "help"), "show this help")


class Given(dict[str, str]):
    """The values of the flags that were given, by key. A switch that is off is left out."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}  # as the caller chose them

    def invalid(self, key: str, cause: str) -> Misuse:
        return _invalid(self.names[key], self[key], cause)


def parse(
    words: Sequence[str], flags: Sequence[Flag], *, takes_command: bool = False
) -> tuple[Given, list[str]]:
    """The flags, and the other words.

    If those words are a command, an unknown flag among them is its own, as is all that follows.
    """
    by_name = {name: flag for flag in flags for name in flag.names}
    given, rest = Given(), deque(words)
    arguments: list[str] = []
    while rest:
        word = rest.popleft()
        if word == "--":
            return given, [*arguments, *rest]
        if word == "-" or not word.startswith("-"):
            arguments.append(word)
            continue
        name, value = _split(word)
        if (flag := by_name.get(name)) is None:
            if takes_command and arguments:
                return given, [*arguments, word, *rest]
            raise Misuse(f"option provided but not defined: {_dashed(name)}")
        if value and not flag.takes_value and word == f"-{name}{value}":  # like -ao
            rest.appendleft(f"-{value}")
            value = None
        if flag.takes_value and value is None:
            if not rest:
                raise Misuse(f"option needs an argument: {_dashed(name)}")
            value = rest.popleft()
        key = flag.names[-1]
        given[key], given.names[key] = "true" if value is None else value, name
        if not flag.takes_value and not _is_on(name, given[key]):
            del given[key]
    return given, arguments


def describe(
    program: str, usage: str, summary: str, flags: Sequence[Flag], defaults: Mapping[str, str] = {}
) -> str:
    """What `--help` prints. `defaults`, by key, are in Juju's form, which libraries read."""
    options = ""
    for flag in flags:
        default = defaults.get(flag.names[-1])
        options += flag.spelling + (f"  (= {default})" if default else "")
        options += f"\n    {flag.summary}\n"
    line = f"{program} [options] {usage}".rstrip()
    return f"Usage: {line}\n\nSummary:\n{summary}\n\nOptions:\n{options}"


def _split(word: str) -> tuple[str, str | None]:
    if word.startswith("--"):
        name, equals, value = word[2:].partition("=")
        return name, value if equals else None
    return word[1], word[2:].removeprefix("=") or None


def _dashed(name: str) -> str:
    return f"-{name}" if len(name) == 1 else f"--{name}"


def _is_on(name: str, value: str) -> bool:
    if value.lower() not in _TRUTH:
        raise _invalid(name, value, "expected true or false")
    return _TRUTH[value.lower()]


def _invalid(name: str, value: str, cause: str) -> Misuse:
    return Misuse(f"invalid value {quoted(value)} for option {_dashed(name)}: {cause}")
