"""A command line, read by the rules of Juju's gnuflag.

Flags and words may be mixed, `--` ends the flags, and no name may be shortened. A value
follows as the next argument or after `=`; a switch takes one only after `=`. Short flags can be
run together, and the last of them can have its value attached: `-qn3`.
"""

from __future__ import annotations

from grigri.cli.command import GLOBAL_FLAGS, Arguments, Command, Flag
from grigri.domain.errors import Invalid, Misuse, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any


def parse(command: Command, line: Sequence[str]) -> Arguments:
    name = command.name
    flags = (*GLOBAL_FLAGS, *command.flags)
    values: dict[str, Any] = {flag.key: [] if flag.repeats else flag.default for flag in flags}
    reader = _FlagReader(name, command, rest := iter(line))
    words: list[str] = []
    given: set[str] = set()
    for argument in rest:
        if argument == "--":
            words.extend(rest)
        elif argument == "-" or not argument.startswith("-"):
            words.append(argument)
            if command.flags_end_at_word:
                words.extend(rest)
        else:
            for flag, value in reader.read(argument):
                values[flag.key] = [*values[flag.key], value] if flag.repeats else value
                given.add(flag.key)
    if not values["help"]:
        _check_words(name, command, words)
    return Arguments(words, values, given)


def dashed(flag_name: str) -> str:
    return f"-{flag_name}" if len(flag_name) == 1 else f"--{flag_name}"


def nearest(text: str, names: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(text[:100], list(names), n=1)), None)


class _FlagReader:
    def __init__(self, name: str, command: Command, rest: Iterator[str]) -> None:
        self._name = name
        self._lacks = command.lacks
        self._flags = {n: flag for flag in (*GLOBAL_FLAGS, *command.flags) for n in flag.names}
        self._rest = rest

    def read(self, argument: str) -> Iterator[tuple[Flag, Any]]:
        if argument.startswith("--"):
            name, equals, value = argument[2:].partition("=")
            yield self._valued(name, value if equals else None)
            return
        letters = argument[1:]
        while letters:
            name, letters = letters[0], letters[1:]
            if letters and (letters[0] == "=" or self._find(name).takes_value):
                yield self._valued(name, letters.removeprefix("="))
                return
            yield self._valued(name, None)

    def _valued(self, name: str, text: str | None) -> tuple[Flag, Any]:
        flag = self._find(name)
        if text is None:
            text = next(self._rest, None) if flag.takes_value else "true"
        if text is None:
            raise Misuse(f"option needs an argument: {dashed(name)}")
        try:
            return flag, flag.read(text)
        except Invalid as error:
            cause = f"invalid value for option {dashed(name)}: {error.cause}"
            raise Misuse(cause, cure=error.cure) from None

    def _find(self, name: str) -> Flag:
        if name in self._flags:
            return self._flags[name]
        if name in self._lacks:
            cause = f"grigri does not support Juju's option {dashed(name)} for {self._name}"
            raise Misuse(cause, cure="leave it out")
        near = nearest(name, self._flags)
        cure = f"did you mean {dashed(near)}?" if near else f"see 'grigri help {self._name}'"
        raise Misuse(f"option provided but not defined: {dashed(name[:100])}", cure=cure)


def _check_words(name: str, command: Command, words: list[str]) -> None:
    cure = f"usage: grigri {name} [options] {command.usage}".rstrip()
    if missing := command.needed_words[len(words) :]:
        raise Misuse(f"no {missing[0]} specified", cure=cure)
    if command.most_words is not None and (extra := words[command.most_words :]):
        raise Misuse(f"unrecognized args: [{' '.join(map(quoted, extra))}]", cure=cure)
