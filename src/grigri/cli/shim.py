"""Entry points of the programs that `juju-shim` writes. They import no more than `grigri` does."""

import sys

from grigri.cli.main import as_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grigri.cli.command import Command


def juju() -> int:
    return as_program(_run_juju)


def charmcraft() -> int:
    return as_program(_run_charmcraft)


def juju_crashdump() -> int:
    sys.argv.insert(1, "crashdump")
    return juju()


def _run_juju() -> int:
    from grigri.cli.running import run_line
    from grigri.cli.terminal import terminal

    terminal.program = "juju"
    return run_line(sys.argv[1:], _load_as_juju)


def _run_charmcraft() -> int:
    from grigri.cli.charmcraft import run
    from grigri.cli.running import exit_code_of

    return exit_code_of(run, sys.argv[1:])


def _load_as_juju(name: str) -> "Command":
    from grigri.cli import catalog
    from grigri.cli.command import Command

    if name != "version":
        return catalog.load(name)
    from grigri.cli.commands.about import juju_version, version

    return Command("", *version.flags, name=name)(juju_version)
