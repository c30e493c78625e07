"""The sets of commands that can be disabled in a model. Each holds those before it."""

from typing import Literal, get_args

from grigri.domain.errors import Invalid, quoted

CommandSet = Literal["destroy-model", "remove-object", "all"]
COMMAND_SETS: tuple[CommandSet, ...] = get_args(CommandSet)


def check_command_set(text: str) -> CommandSet:
    for known in COMMAND_SETS:
        if text == known:
            return known
    raise Invalid(f"unknown command set {quoted(text)}", cure=f"use {', '.join(COMMAND_SETS)}")


def sets_holding(narrowest: CommandSet) -> tuple[CommandSet, ...]:
    return COMMAND_SETS[COMMAND_SETS.index(narrowest) :]
