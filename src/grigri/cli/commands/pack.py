"""pack: from a charm's source to a .charm file."""

from pathlib import Path

from grigri.cli.command import Arguments, Command, Flag
from grigri.cli.terminal import terminal
from grigri.client.cache import cache_folder


@Command("[<folder>]", Flag("output o", "The file to write"))
def pack(args: Arguments) -> None:
    """Build a .charm file from a source folder, without charmcraft.

    The folder is the current one unless one is named. Each file's path is printed.

    Examples:
        grigri pack ./web -o web.charm
    """
    from grigri.charms import build

    output = Path(args.output) if args.output else None
    folder = Path(args.word(0) or ".")
    files = build.pack(
        folder, output=output, cache=cache_folder(), progress=terminal.progress, warn=terminal.warn
    )
    for file in files:
        terminal.write(f"{file}\n")
