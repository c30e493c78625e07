"""Entry points of the programs that `juju-shim` writes. They import no more than `grigri` does."""

import sys

from grigri.cli import catalog
from grigri.cli.command import Command
from grigri.cli.main import main
from grigri.cli.terminal import terminal


def juju() -> int:
    terminal.program = "juju"
    return main(load=_load_as_juju)


def charmcraft() -> int:
    from grigri.cli.charmcraft import run
    from grigri.cli.main import exit_code_of

    return exit_code_of(run, sys.argv[1:])


def _load_as_juju(name: str) -> Command:
    if name != "version":
        return catalog.load(name)
    from grigri.cli.commands.about import juju_version, version

    return Command("", *version.flags, name=name)(juju_version)
