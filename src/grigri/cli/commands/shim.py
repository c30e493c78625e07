"""juju-shim: programs named `juju` and `charmcraft`, for tools that call them by name."""

import os
import shlex
import sys
from pathlib import Path

from grigri.cli.command import Arguments, Command, switch
from grigri.cli.terminal import terminal
from grigri.domain.errors import Conflict, quoted

_HEADER = "#!/bin/sh\n# Written by grigri juju-shim.\n"


@Command("<folder>", switch("charmcraft", "Also write a charmcraft whose pack is grigri's"))
def juju_shim(args: Arguments) -> None:
    """Write a `juju` program that is grigri, for Jubilant and scripts.

    It takes the same commands, and reports a Juju 3.6 version.

    Examples:
        grigri juju-shim ~/.local/shims --charmcraft
        PATH=~/.local/shims:$PATH pytest tests/integration
    """
    folder = Path(args.words[0]).absolute()
    programs = [folder / "juju", *([folder / "charmcraft"] if args.charmcraft else [])]
    for program in programs:
        if os.path.lexists(program) and not _is_shim(program):
            cause = f"cannot write {quoted(program, 300)}: another file has that name"
            raise Conflict(cause, cure="choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for program in programs:
        _write(program)
        terminal.write(f"{program}\n")
    if str(folder) not in os.get_exec_path():
        terminal.note(f'To use it, run: export PATH={shlex.quote(str(folder))}:"$PATH"')


def _is_shim(program: Path) -> bool:
    if not program.is_file():
        return False
    with program.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode()


def _write(program: Path) -> None:
    code = f"from grigri.cli import shim; raise SystemExit(shim.{program.name}())"
    # -P keeps the caller's folder, often a charm's, from shadowing what grigri imports.
    command = shlex.join((sys.executable, "-P", "-c", code))
    program.write_text(f'{_HEADER}exec {command} "$@"\n', encoding="utf-8")
    program.chmod(0o755)
