"""Storage's lines in /etc/fstab, so that at boot it is mounted before any service starts.

A line belongs to the storage whose staging point, or link to it, it names. Other lines are kept.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from grigri.domain.storage import FSTAB_MARK
from grigri.durable import write_durably

# Services wait for the mount, and a mount that fails does not stop the boot.
_AT_BOOT = "nofail,x-systemd.before=local-fs.target"


class Entry(NamedTuple):
    source: str | Path
    target: Path
    kind: str
    options: str

    def line(self) -> bytes:
        rest = f"{self.kind} {self.options},{_AT_BOOT},{FSTAB_MARK} 0 0".encode()
        return b" ".join((_escaped(self.source), _escaped(self.target), rest))


def set_entries(table: Path, own_paths: Sequence[Path], entries: Sequence[Entry]) -> bool:
    """Replace one storage's lines. Returns whether that changed the table."""
    lines = table.read_bytes().splitlines() if table.exists() else []
    own = [line for line in lines if {*map(_escaped, own_paths)} & {*line.split()[:2]}]
    wanted = [entry.line() for entry in entries]
    if own == wanted:
        return False
    kept = [line for line in lines if line not in own]
    write_durably(table.resolve(), b"".join(line + b"\n" for line in (*kept, *wanted)), 0o644)
    return True


def _escaped(field: str | Path) -> bytes:
    return re.sub(rb"[\s\\]", lambda found: b"\\%03o" % ord(found[0]), os.fsencode(field))
