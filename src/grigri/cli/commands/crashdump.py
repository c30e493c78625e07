"""crashdump: one archive for a bug report, with the flags and the file name of juju-crashdump."""

import bz2
import gzip
import lzma
import re
import tarfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from grigri.cli.command import MODEL, Arguments, Command, count, one_of
from grigri.cli.crashdump.archive import Archive
from grigri.cli.crashdump.collecting import MACHINE_BYTES, Collector
from grigri.cli.crashdump.documents import ADDONS
from grigri.cli.output_files import writing
from grigri.cli.terminal import terminal
from grigri.client import Client
from grigri.domain.errors import Invalid, quoted
from grigri.domain.flags import Flag, switch
from grigri.wire.crashdump import MAX_FILE_BYTES, Collection, Redact

_REPORTS = ("psaux", "listening")
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    "xz": partial(lzma.LZMAFile, mode="w", preset=1),
    "gz": lambda file: gzip.GzipFile("", "w", 6, file),
    "bz2": partial(bz2.BZ2File, mode="w"),
}


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.@:*+-]{0,127}", text):
        cure = "use up to 128 letters, digits, dots and hyphens"
        raise Invalid(f"{quoted(text)} cannot be part of a file's name", cure=cure)
    return text


def _level(text: str) -> str:
    return one_of("debug", "info", "warning", "error", "critical")(text.lower())


def _positive(text: str) -> int:
    if not (number := count(text)):
        raise Invalid("it must be at least 1")
    return number


@Command(
    "[<extra path>...]",
    MODEL,
    Flag("output-dir o", "The folder to write to", default="."),
    Flag("uniq u", "The id in the archive's name (default: a new UUID)", read=_name),
    Flag("compression c", "xz, gz or bz2", read=one_of(*_COMPRESSORS), default="xz"),
    switch("small s", "Leave out the agents' state"),
    Flag("exclude x", "Leave out the files that match this", repeats=True),
    Flag("max-file-size f", "Bytes to keep of a file's end", read=_positive, default=5_000_000),
    Flag("timeout t", "Seconds to wait for each machine", read=_positive, default=45),
    Flag("journalctl j", "Add this service's journal as a file", read=_name, repeats=True),
    Flag("addon a", f"Add one of {', '.join((*ADDONS, *_REPORTS))}", repeats=True),
    Flag("logging-level l", "With warning or above, show no progress", read=_level, default="info"),
    switch("as-root", "Read files as root, as grigri always does"),
    Flag("unit-dump-location", "For juju-crashdump's scripts; grigri writes nothing on machines"),
    lacks="b bug d description addons-file",
)
def crashdump(args: Arguments) -> None:
    """Write one archive of the model's status, root causes, logs and journals, without secrets.

    It prints the archive's path. A machine that cannot be reached is noted, and left out.

    Examples:
        grigri crashdump
        grigri crashdump -a config -o reports /etc/nginx
    """
    terminal.quiet |= args.logging_level not in ("debug", "info")
    with Client.for_model(args.model) as client:
        client.call(Redact([]))  # Whoever may not have a dump is refused before anything is made.
    connect = partial(Client, client.files, client.controller, client.model)
    name = args.uniq or str(uuid.uuid4())
    path = Path(args.output_dir, f"juju-crashdump-{name}.tar.{args.compression}")
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        writing(str(path), has_secrets=True) as file,
        _COMPRESSORS[args.compression](file) as compressed,
        tarfile.open(fileobj=compressed, mode="w|") as tar,
    ):
        collector = Collector(connect, Archive(tar, name), _wanted(args))
        for addon in sorted({*args.addon} - {*ADDONS, *_REPORTS}):
            collector.warn(f"the addon {quoted(addon)} is left out, as grigri does not have it")
        collector.collect(args.addon, args.timeout)
    terminal.write(f"{path}\n")


def _wanted(args: Arguments) -> Collection:
    return Collection(
        file_bytes=min(args.max_file_size, MAX_FILE_BYTES),
        total_bytes=MACHINE_BYTES,
        state=not args.small,
        paths=tuple(args.words),
        excluded=tuple(args.exclude),
        services=tuple(args.journalctl),
        reports=tuple(each for each in _REPORTS if each in args.addon),
    )
