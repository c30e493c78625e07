"""The flags that say what machines a command wants."""

from grigri.cli.command import Arguments, comma_separated
from grigri.cli.terminal import terminal
from grigri.domain.bases import base_of_series, parse_base
from grigri.domain.errors import Misuse
from grigri.domain.flags import Flag

BASE = Flag("base", "The operating system, like ubuntu@24.04", read=parse_base)
SERIES = Flag("series", "Deprecated: use --base", read=base_of_series)
CONSTRAINTS = Flag("constraints", "What new machines must have, like 'mem=4G'", repeats=True)
TO = Flag(
    "to", "Where the units go, like 3, lxd, lxd:3 or zone=a; a list has commas", completes="machine"
)


def chosen_base(args: Arguments) -> str | None:
    if args.base and args.series:
        raise Misuse("--series and --base cannot be specified together")
    if args.series:
        terminal.warn("series flag is deprecated, use --base instead")
    return str(args.base or args.series or "") or None


def placements(args: Arguments) -> tuple[str, ...]:
    return comma_separated([args.to]) if args.to else ()
