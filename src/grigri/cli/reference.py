"""The command reference, from the commands' own declarations. `make docs` writes it."""

import sys

from grigri.cli import catalog
from grigri.cli.commands.about import command_help, global_options

_INTRODUCTION = """\
# Commands

`grigri help COMMAND` prints the same text. `make docs` writes this page from the commands'
declarations, and a test holds it to them.
"""


def reference() -> str:
    commands = catalog.all_commands()
    rows = "".join(f"| [`{each.name}`](#{each.name}) | {each.summary} |\n" for each in commands)
    sections = [
        _INTRODUCTION,
        f"| Command | What it does |\n| --- | --- |\n{rows}",
        _section("Options of every command", global_options()),
        *(_section(command.name, command_help(command)) for command in commands),
    ]
    return "\n".join(sections)


def _section(title: str, text: str) -> str:
    return f"## {title}\n\n```text\n{text}```\n"


if __name__ == "__main__":
    sys.stdout.write(reference())
