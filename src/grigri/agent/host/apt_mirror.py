"""The `apt-mirror` setting: points apt's sources at a mirror, and can undo that."""

import json
import re
from pathlib import Path

from grigri.domain.managed_files import SOURCES, UBUNTU_SECURITY
from grigri.durable import write_durably

_FIRST_ARCHIVE = re.compile(r"^(?:deb[ \t]+(?:\[.*?\][ \t]+)?|URIs:[ \t]*)(\S+)", re.MULTILINE)
_BEFORE_SECURITY_SUITE = r"(?=\s+(?:Suites:\s*)?\S+-security\s)"


def set_apt_mirror(root: Path, record: Path, mirror: str) -> None:
    """Swap the distribution's main archive. `record` keeps the file's name, and both URLs."""
    if record.exists():
        name, original, applied = json.loads(record.read_bytes())
        path = root / "etc/apt" / name
        if applied == mirror:
            _apply(path, original, mirror)
            return
        if "archive.ubuntu.com/" in original:
            _swap(path, applied, f"{UBUNTU_SECURITY}/", _BEFORE_SECURITY_SUITE)
        _swap(path, applied, original)
        record.unlink()
    for name in SOURCES if mirror else ():
        path = root / "etc/apt" / name
        if path.exists() and (found := _FIRST_ARCHIVE.search(path.read_text("utf-8"))):
            write_durably(record, json.dumps([name, found[1], mirror]).encode())
            _apply(path, found[1], mirror)
            return


def _apply(path: Path, original: str, mirror: str) -> None:
    for old in (original, UBUNTU_SECURITY, f"{UBUNTU_SECURITY}/"):
        _swap(path, old, mirror)


def _swap(path: Path, old: str, new: str, only_before: str = "") -> None:
    if path.exists():
        text = path.read_text("utf-8")
        swapped = re.sub(rf"(?<![^\s:]){re.escape(old)}(?!\S){only_before}", lambda _: new, text)
        if swapped != text:
            write_durably(path, swapped.encode(), 0o644)
