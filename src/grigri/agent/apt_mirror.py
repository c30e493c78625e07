"""Points apt at a mirror, and can undo that."""

import json
import re
from pathlib import Path

from grigri.durable import write_durably

_SOURCES = ("sources.list.d/ubuntu.sources", "sources.list.d/debian.sources", "sources.list")
_FIRST_ARCHIVE = re.compile(r"^(?:deb[ \t]+(?:\[.*?\][ \t]+)?|URIs:[ \t]*)(\S+)", re.MULTILINE)


def set_apt_mirror(root: Path, record: Path, mirror: str) -> None:
    """Swap the distribution's main archive. `record` keeps the file's name, and both URLs."""
    if record.exists():
        name, original, applied = json.loads(record.read_bytes())
        if applied == mirror:
            _swap(root / "etc/apt" / name, original, mirror)
            return
        _swap(root / "etc/apt" / name, applied, original)
        record.unlink()
    for name in _SOURCES if mirror else ():
        path = root / "etc/apt" / name
        if path.exists() and (found := _FIRST_ARCHIVE.search(path.read_text("utf-8"))):
            write_durably(record, json.dumps([name, found[1], mirror]).encode())
            _swap(path, found[1], mirror)
            return


def _swap(path: Path, old: str, new: str) -> None:
    if path.exists():
        text = path.read_text("utf-8")
        swapped = re.sub(rf"(?<![^\s:]){re.escape(old)}(?!\S)", lambda _: new, text)
        if swapped != text:
            write_durably(path, swapped.encode(), 0o644)
