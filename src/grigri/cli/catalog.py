"""Finds commands by name. Every `@Command` in `grigri.cli.commands` is one.

To import them all would take several times as long as most commands do, so a text search says which
module to try first. It only saves time: the declarations decide.
"""

from __future__ import annotations

import os

from grigri.cli.command import Command
from grigri.cli.parsing import nearest
from grigri.domain.errors import NotFound, Unsupported, quoted

_FOLDER = os.path.join(os.path.dirname(__file__), "commands")


def load(word: str) -> Command:
    """The command that `word` names or is the alias of."""
    # Most commands are in a module of much the same name.
    spelt = word.replace("-", "_")
    for module in sorted(_modules(), key=lambda module: module.rstrip("s") not in spelt):
        if _mentions(module, word):
            for command in _declared_in(module):
                if word in command.names:
                    return command
    known = {name: command for command in all_commands() for name in command.names}
    if word in known:
        return known[word]
    from grigri.cli.juju_commands import JUJU_COMMANDS

    listing = "run 'grigri help commands' to list the commands"
    if word in JUJU_COMMANDS:
        raise Unsupported(f"grigri does not support Juju's command {quoted(word)}", cure=listing)
    near = nearest(word, known)
    cure = f"did you mean {quoted(near)}?" if near else listing
    raise NotFound(f"{quoted(word)} is not a grigri command", cure=cure)


def all_commands() -> list[Command]:
    found = {command for module in _modules() for command in _declared_in(module)}
    return sorted(found, key=lambda command: command.name)


def _modules() -> list[str]:
    return [
        file[:-3]
        for file in sorted(os.listdir(_FOLDER))
        if file.endswith(".py") and file[0].isalpha()
    ]


def _mentions(module: str, word: str) -> bool:
    with open(f"{_FOLDER}/{module}.py", "rb", buffering=0) as file:
        source = file.read()
    function, keyword = f"\ndef {word.replace('-', '_')}(", f'="{word}"'
    return function.encode() in source or keyword.encode() in source


def _declared_in(module: str) -> list[Command]:
    imported = __import__(f"grigri.cli.commands.{module}", fromlist=["*"])
    return [each for each in vars(imported).values() if isinstance(each, Command)]
