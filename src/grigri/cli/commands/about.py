"""help and version: what grigri says about itself."""

import platform

from grigri import JUJU_VERSION, VERSION
from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS, Arguments, Command, output_flags
from grigri.cli.output import show
from grigri.cli.terminal import terminal
from grigri.domain.bases import juju_arch
from grigri.domain.flags import Flag, dashed, switch

_INTRODUCTION = """\
Usage: grigri [options] <command> [<argument>...]

grigri deploys and operates Juju machine charms. With nothing set up, start with:

    grigri deploy ./CHARM && grigri wait

"""


@Command("[<command>]", name="help")
def show_help(args: Arguments) -> None:
    """Show help for a command, or list the commands."""
    match args.word(0):
        case None:
            terminal.write(
                f"{_INTRODUCTION}Commands:\n{_listing('    ')}\n"
                f"Options of every command:\n{global_options()}\n"
                "Run 'grigri help <command>' for more.\n"
            )
        case "commands":
            terminal.write(_listing(""))
        case word:
            terminal.write(command_help(catalog.load(word)))


@Command("", *output_flags("smart", "json", "yaml"), switch("all", "Show every detail"))
def version(args: Arguments) -> None:
    """Print grigri's version."""
    python = platform.python_version()
    _show_version(args, VERSION, {"juju-compatibility": JUJU_VERSION, "python": python})


def juju_version(args: Arguments) -> None:
    """Print the version of Juju that grigri stands in for."""
    _show_version(args, JUJU_VERSION, {"grigri": VERSION})


def _show_version(args: Arguments, number: str, details: dict[str, str]) -> None:
    text = f"{number}-genericlinux-{juju_arch(platform.machine())}"
    if args.all:
        show(args, {"version": text, **details})
    else:
        show(args, text, lambda: f"{text}\n")


def command_help(command: Command) -> str:
    usage = f"Usage: grigri {command.name} [options] {command.usage}"
    sections = [usage.rstrip(), command.description]
    if command.flags:
        sections.append(f"Options:\n{_options(command.flags)}".rstrip())
    if command.lacks:
        sections.append(
            f"Juju's options that grigri lacks: {', '.join(map(dashed, command.lacks))}"
        )
    if command.alias:
        sections.append(f"Aliases: {command.alias}")
    return "\n\n".join(sections) + "\n"


def global_options() -> str:
    return _options(GLOBAL_FLAGS)


def _listing(indent: str) -> str:
    return _columns({command.name: command.summary for command in catalog.all_commands()}, indent)


def _options(flags: tuple[Flag, ...]) -> str:
    def title(flag: Flag) -> str:
        return ", ".join(map(dashed, sorted(flag.names, key=len))) + " VALUE" * flag.takes_value

    return _columns({title(flag): flag.summary for flag in flags}, "    ")


def _columns(rows: dict[str, str], indent: str) -> str:
    width = max(map(len, rows))
    return "".join(f"{indent}{title:{width}}  {text}\n" for title, text in rows.items())
