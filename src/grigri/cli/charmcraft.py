"""charmcraft's command line, as far as `pack`, with the output that test tools read."""

import json
from collections.abc import Callable
from pathlib import Path

from grigri.cli.command import Arguments, Command, Flag, Misuse, count, switch
from grigri.cli.parsing import dashed, parse
from grigri.cli.terminal import terminal
from grigri.client.cache import cache_folder
from grigri.domain.errors import Invalid, Unsupported, quoted

_LACKS = ("use-lxd", "shell", "shell-after", "build-for", "measure", "pro", "debug")
_VERBOSITIES = ("quiet", "brief", "verbose", "debug", "trace")


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise Invalid(f"{quoted(text)} is unknown", cure=f"use {', '.join(choices)}")
        return text

    return read


@Command(
    "<command>",
    Flag("project-dir p", "The charm's folder", default="."),
    Flag("output o", "The folder to write to", default="."),
    Flag("platform", "Pack only this entry of `platforms`"),
    Flag("bases-index", "Pack only this entry of `bases`", read=count, repeats=True),
    Flag("format", "Print the files' names as json", read=_one_of("json")),
    Flag("verbosity", "|".join(_VERBOSITIES), read=_one_of(*_VERBOSITIES)),
    switch("destructive-mode", "Build without a container, as grigri always does"),
    switch("force", "Let no linter stop the build; grigri runs none"),
)
def _pack(args: Arguments) -> None:
    from grigri.charms import build

    output = Path(args.output)
    output.mkdir(parents=True, exist_ok=True)
    files = build.pack(
        Path(args.project_dir),
        output=output,
        cache=cache_folder(),
        progress=terminal.progress,
        warn=terminal.warn,
        only=[args.platform.replace(":", "-")] if args.platform else args.bases_index,
    )
    if args.format:
        terminal.write(json.dumps({"charms": list(map(str, files))}) + "\n")
    for file in files:
        terminal.note(f"Packed {file}")


def run(line: list[str]) -> None:
    _refuse_the_rest(line)
    args = parse("pack", _pack, line or ["--help"])
    if args.help:
        flags = " ".join(f"[{dashed(flag.names[0])}]" for flag in _pack.flags)
        terminal.write(f"grigri, standing in for charmcraft.\nUsage: charmcraft pack {flags}\n")
        return
    terminal.quiet = args.quiet or args.verbosity == "quiet"
    terminal.verbose = args.verbose or args.verbosity in _VERBOSITIES[2:]
    _pack.run(args)


def _refuse_the_rest(line: list[str]) -> None:
    if line and not {"pack", "-h", "--help"}.intersection(line):
        cause = f"grigri does not support charmcraft's {quoted(line[0])}"
        raise Unsupported(cause, cure="it stands in for 'charmcraft pack' alone")
    for option in (argument.partition("=")[0] for argument in line):
        if option in map(dashed, _LACKS):
            raise Misuse(f"grigri does not support charmcraft's option {option}", cure="omit it")
