"""Hook tools' command lines, read as Juju reads them: flags anywhere, until `--`."""

from collections.abc import Sequence

from grigri.domain.errors import GrigriError, quoted
from grigri.domain.frozen import frozen

_TRUTH = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False}


class Misuse(GrigriError):
    """The command line is wrong. The tool exits with status 2."""


@frozen
class Flag:
    names: tuple[str, ...]  # the last is its key
    summary: str
    takes_value: bool = False

    @property
    def spelling(self) -> str:
        return ", ".join(f"-{name}" if len(name) == 1 else f"--{name}" for name in self.names)


def parse(words: Sequence[str], flags: Sequence[Flag]) -> tuple[dict[str, str], list[str]]:
    """The flags that were given, by key, and the other words. A switch that is off is left out."""
    by_name = {name: flag for flag in flags for name in flag.names}
    given: dict[str, str] = {}
    arguments: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            arguments.extend(rest)
        elif word == "-" or not word.startswith("-"):
            arguments.append(word)
        else:
            spelled, value = _split(word)
            if (flag := by_name.get(spelled.lstrip("-"))) is None:
                raise Misuse(f"option provided but not defined: {spelled}")
            if flag.takes_value:
                if value is None and (value := next(rest, None)) is None:
                    raise Misuse(f"option needs an argument: {spelled}")
                given[flag.names[-1]] = value
            elif _is_on(spelled, value):
                given[flag.names[-1]] = "true"
            else:
                given.pop(flag.names[-1], None)
    return given, arguments


def _split(word: str) -> tuple[str, str | None]:
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return name, value if equals else None
    return word[:2], word[2:].removeprefix("=") or None


def _is_on(spelled: str, value: str | None) -> bool:
    if value is not None and value.lower() not in _TRUTH:
        raise Misuse(f"invalid boolean value {quoted(value)} for {spelled}")
    return value is None or _TRUTH[value.lower()]
