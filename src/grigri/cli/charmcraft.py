"""charmcraft's `pack` and `fetch-libs`, with the output that test tools read."""

import json
from pathlib import Path

from grigri.cli.command import Arguments, Command, count, one_of
from grigri.cli.parsing import parse
from grigri.cli.terminal import terminal
from grigri.domain.errors import Misuse, Unsupported, quoted
from grigri.domain.flags import Flag, dashed, switch

_LACKS = ("use-lxd", "shell", "shell-after", "build-for", "measure", "pro", "debug")
_VERBOSITIES = ("quiet", "brief", "verbose", "debug", "trace")


_PROJECT = Flag("project-dir p", "The charm's folder", default=".")
_VERBOSITY = Flag("verbosity", "|".join(_VERBOSITIES), read=one_of(*_VERBOSITIES))


@Command(
    "<command>",
    _PROJECT,
    Flag("output o", "The folder to write to", default="."),
    Flag("platform", "Pack only this entry of `platforms`"),
    Flag("bases-index", "Pack only this entry of `bases`", read=count, repeats=True),
    Flag("format", "Print the files' names as json", read=one_of("json")),
    _VERBOSITY,
    switch("destructive-mode", "Build without a container, as grigri always does"),
    switch("force", "Let no linter stop the build; grigri runs none"),
    name="pack",
)
def _pack(args: Arguments) -> None:
    from grigri.cli.packing import pack_folder

    output = Path(args.output)
    output.mkdir(parents=True, exist_ok=True)
    only = [args.platform.replace(":", "-")] if args.platform else args.bases_index
    files = pack_folder(Path(args.project_dir), output, only)
    if args.format:
        terminal.write(json.dumps({"charms": list(map(str, files))}) + "\n")
    for file in files:
        terminal.note(f"Packed {file}")


@Command("<command>", _PROJECT, _VERBOSITY, name="fetch-libs")
def _fetch_libs(args: Arguments) -> None:
    from grigri.charms.build.builder import default_store_url
    from grigri.charms.build.libraries import update_libraries

    for library in update_libraries(Path(args.project_dir), default_store_url()):
        terminal.note(f"Fetched {library}")


def run(line: list[str]) -> None:
    _refuse_the_rest(line)
    command = _fetch_libs if "fetch-libs" in line else _pack
    args = parse(command, line or ["--help"])
    if args.help:
        flags = " ".join(f"[{dashed(flag.names[0])}]" for flag in command.flags)
        usage = f"Usage: charmcraft {command.name} {flags}"
        terminal.write(f"grigri, standing in for charmcraft.\n{usage}\n")
        return
    terminal.quiet = args.quiet or args.verbosity == "quiet"
    terminal.verbose = args.verbose or args.verbosity in _VERBOSITIES[2:]
    command.run(args)


def _refuse_the_rest(line: list[str]) -> None:
    if line and not {"pack", "fetch-libs", "-h", "--help"}.intersection(line):
        cause = f"grigri does not support charmcraft's {quoted(line[0])}"
        raise Unsupported(cause, cure="it stands in for 'pack' and 'fetch-libs' alone")
    for option in (argument.partition("=")[0] for argument in line):
        if option in map(dashed, _LACKS):
            raise Misuse(f"grigri does not support charmcraft's option {option}", cure="omit it")
