"""pack: from a charm's source to a .charm file."""

from pathlib import Path

from grigri.cli.command import Arguments, Command, Flag
from grigri.cli.terminal import terminal


@Command("[<folder>]", Flag("output o", "The file to write"))
def pack(args: Arguments) -> None:
    """Build a .charm file from a source folder, without charmcraft.

    The folder is the current one unless one is named. Each file's path is printed.

    Examples:
        grigri pack ./web -o web.charm
    """
    from grigri.cli.packing import pack_folder

    output = Path(args.output) if args.output else None
    for file in pack_folder(Path(args.word(0) or "."), output):
        terminal.write(f"{file}\n")
