"""pack: from a charm's source to a .charm file."""

from pathlib import Path

from grigri.cli.command import Arguments, Command
from grigri.cli.terminal import terminal
from grigri.domain.flags import Flag


@Command(
    "[<folder>]",
    Flag("output o", "The file to write"),
    Flag("platform", "Pack only this of the charm's platforms", repeats=True),
)
def pack(args: Arguments) -> None:
    """Build a .charm file from a source folder, without charmcraft.

    The folder is the current one unless one is named. Each file's path is printed.

    Examples:
        grigri pack ./web -o web.charm
        grigri pack --platform ubuntu@24.04:amd64
    """
    from grigri.cli.packing import pack_folder

    output = Path(args.output) if args.output else None
    only = [platform.replace(":", "-") for platform in args.platform]
    for file in pack_folder(Path(args.word(0) or "."), output, only):
        terminal.write(f"{file}\n")
