"""Flags, read by the rules of Juju's gnuflag, for the command line and the hook tools alike.

Flags and words may be mixed, `--` ends the flags, and no name may be shortened. A value
follows as the next argument or after `=`; a switch takes one only after `=`. Short flags can be
run together, and the last of them can have its value attached: `-qn3`.
"""

from __future__ import annotations

from grigri.domain.errors import Invalid, Misuse, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any


class Flag:
    def __init__(
        self,
        names: str,
        summary: str,
        *,
        read: Callable[[str], Any] = str,
        default: Any = None,
        repeats: bool = False,
        completes: str = "",
    ) -> None:
        """`names` is like "num-units n". The first, as `num_units`, holds the value.

        `completes` is what a shell offers as its value, like "unit or machine".
        """
        self.names = names.split()
        self.key = self.names[0].replace("-", "_")
        self.summary = summary
        self.read = read
        self.default = default
        self.repeats = repeats
        self.completes = completes

    @property
    def takes_value(self) -> bool:
        return self.read is not boolean


class UnknownFlag(Misuse):
    def __init__(self, name: str, unread: list[str]) -> None:
        super().__init__(f"option provided but not defined: {dashed(name[:100])}")
        self.name = name
        self.unread = unread  # the line, from this flag on


def switch(names: str, summary: str, *, default: bool | None = False) -> Flag:
    return Flag(names, summary, read=boolean, default=default)


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "t", "1", "false", "f", "0"):
        raise Invalid(f"{quoted(text)} is not true or false")
    return text.lower() in ("true", "t", "1")


def dashed(flag_name: str) -> str:
    return f"-{flag_name}" if len(flag_name) == 1 else f"--{flag_name}"


def _is_word(argument: str) -> bool:
    """A key's text starts with dashes, and the refusal of a flag would show it."""
    return argument == "-" or argument.startswith("----") or not argument.startswith("-")


def scan(
    line: Iterable[str], flags: Iterable[Flag], *, flags_end_at_word: bool = False
) -> Iterator[str | tuple[Flag, str, str]]:
    """In order: each word, and each flag with the name that was used and its value's text."""
    known = {name: flag for flag in flags for name in flag.names}
    rest = iter(line)

    def find(name: str, argument: str) -> Flag:
        if name not in known:
            raise UnknownFlag(name, [argument, *rest])
        return known[name]

    def valued(flag: Flag, name: str, text: str | None) -> tuple[Flag, str, str]:
        if text is None:
            text = next(rest, None) if flag.takes_value else "true"
        if text is None:
            raise Misuse(f"option needs an argument: {dashed(name)}")
        return flag, name, text

    for argument in rest:
        if argument == "--":
            yield from rest
        elif _is_word(argument):
            yield argument
            yield from rest if flags_end_at_word else ()
        elif argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            yield valued(find(name, argument), name, value if equals else None)
        else:
            letters = argument[1:]
            while letters:
                flag, name, letters = find(letters[0], f"-{letters}"), letters[0], letters[1:]
                if letters and (flag.takes_value or letters[0] == "="):
                    yield valued(flag, name, letters.removeprefix("="))
                    break
                yield valued(flag, name, None)
