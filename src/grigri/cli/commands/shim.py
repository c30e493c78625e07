"""juju-shim: programs named `juju`, `juju-crashdump` and `charmcraft`, for tools that call them."""

import os
import shlex
import sys
from pathlib import Path

from grigri.cli.command import Arguments, Command
from grigri.cli.libjuju import prepare_for_libjuju
from grigri.cli.terminal import terminal
from grigri.client.config.files import ClientFiles
from grigri.domain.errors import Conflict, GrigriError, quoted
from grigri.domain.flags import switch

_HEADER = "#!/bin/sh\n# Written by grigri juju-shim.\n"


@Command(
    "<folder>",
    switch("charmcraft", "Also write a charmcraft whose pack is grigri's"),
    switch("env", "Print the shell lines that set PATH and JUJU_DATA, not the programs' names"),
)
def juju_shim(args: Arguments) -> None:
    """Write a `juju` program that is grigri, for Jubilant, pytest-operator and scripts.

    It takes the same commands, and reports a Juju 3.6 version. It also readies the client
    files for python-libjuju, and starts the current controller if that is stopped on this host.
    Beside it goes a `juju-crashdump`, which is `grigri crashdump`.

    Examples:
        grigri juju-shim ~/.local/shims --charmcraft
        PATH=~/.local/shims:$PATH pytest tests/integration
        eval "$(grigri juju-shim ~/.local/shims --charmcraft --env)"
    """
    folder = Path(args.words[0]).absolute()
    programs = [folder / "juju", *([folder / "charmcraft"] if args.charmcraft else [])]
    if not os.path.lexists(plugin := folder / "juju-crashdump") or _is_shim(plugin):
        programs.append(plugin)
    for program in programs:
        if os.path.lexists(program) and not _is_shim(program):
            cause = f"cannot write {quoted(program, 300)}: another file has that name"
            raise Conflict(cause, cure="choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for program in programs:
        _write(program)
    files = ClientFiles()
    try:
        prepare_for_libjuju(files)
    except (GrigriError, OSError) as error:
        terminal.warn(f"python-libjuju may not connect: {error}")
    set_path = f'export PATH={shlex.quote(str(folder))}:"$PATH"'
    set_data = f"export JUJU_DATA={shlex.quote(files.folder)}"
    if args.env:
        terminal.write(f"{set_path}\n{set_data}\n")
        return
    terminal.write("".join(f"{program}\n" for program in programs))
    if str(folder) not in os.get_exec_path():
        terminal.note(f"To use it, run: {set_path}")
    if os.environ.get("JUJU_DATA") != files.folder:
        terminal.note(f"For python-libjuju, run: {set_data}")


def _is_shim(program: Path) -> bool:
    if not program.is_file():
        return False
    with program.open("rb") as file:
        return file.read(len(_HEADER)) == _HEADER.encode()


def _write(program: Path) -> None:
    function = program.name.replace("-", "_")
    code = f"from grigri.cli import shim; raise SystemExit(shim.{function}())"
    # -P keeps the caller's folder, often a charm's, from shadowing what grigri imports.
    command = shlex.join((sys.executable, "-P", "-c", code))
    program.write_text(f'{_HEADER}exec {command} "$@"\n', encoding="utf-8")
    program.chmod(0o755)
