"""A command line, checked against its command's declaration."""

from __future__ import annotations

from grigri.cli.command import GLOBAL_FLAGS, Arguments, Command
from grigri.domain.errors import Invalid, Misuse, quoted
from grigri.domain.flags import Flag, UnknownFlag, dashed, scan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any


def parse(command: Command, line: Sequence[str]) -> Arguments:
    flags = (*GLOBAL_FLAGS, *command.flags)
    values: dict[str, Any] = {flag.key: [] if flag.repeats else flag.default for flag in flags}
    words: list[str] = []
    given: set[str] = set()
    try:
        for item in scan(line, flags, flags_end_at_word=command.flags_end_at_word):
            if isinstance(item, str):
                words.append(item)
            else:
                flag, value = item[0], _read(*item)
                values[flag.key] = [*values[flag.key], value] if flag.repeats else value
                given.add(flag.key)
    except UnknownFlag as unknown:
        raise _with_cure(unknown, command, flags) from None
    if not values["help"]:
        _check_words(command, words)
    return Arguments(words, values, given)


def nearest(text: str, names: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(text[:100], list(names), n=1)), None)


def _read(flag: Flag, name: str, text: str) -> Any:
    try:
        return flag.read(text)
    except Invalid as error:
        cause = f"invalid value for option {dashed(name)}: {error.cause}"
        raise Misuse(cause, cure=error.cure) from None


def _with_cure(unknown: UnknownFlag, command: Command, flags: Iterable[Flag]) -> Misuse:
    if unknown.name in command.lacks:
        cause = f"grigri does not support Juju's option {dashed(unknown.name)} for {command.name}"
        return Misuse(cause, cure="leave it out")
    near = nearest(unknown.name, (name for flag in flags for name in flag.names))
    cure = f"did you mean {dashed(near)}?" if near else f"see 'grigri help {command.name}'"
    return Misuse(unknown.cause, cure=cure)


def _check_words(command: Command, words: list[str]) -> None:
    cure = f"usage: grigri {command.name} [options] {command.usage}".rstrip()
    if missing := command.needed_words[len(words) :]:
        raise Misuse(f"no {missing[0]} specified", cure=cure)
    if command.most_words is not None and (extra := words[command.most_words :]):
        raise Misuse(f"unrecognized args: [{' '.join(map(quoted, extra))}]", cure=cure)
