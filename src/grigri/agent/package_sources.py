"""Points apt at a mirror, and snapd at a proxy or a store. Each can be undone."""

import json
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grigri.agent.layout import write_durably
from grigri.domain.errors import GrigriError

_SOURCES = ("sources.list.d/ubuntu.sources", "sources.list.d/debian.sources", "sources.list")
_FIRST_ARCHIVE = re.compile(r"^(?:deb[ \t]+(?:\[.*?\][ \t]+)?|URIs:[ \t]*)(\S+)", re.MULTILINE)
_SNAP_KEYS = ("http-proxy", "https-proxy", "store-proxy", "store-assertions", "store-proxy-url")
_PATIENCE = 120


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


def snap_settings(config: Mapping[str, Any]) -> dict[str, str]:
    return {key: value for key in _SNAP_KEYS if (value := config.get(f"snap-{key}"))}


def configure_snapd(snap: Path, record: Path, wanted: dict[str, str]) -> None:
    """`record` keeps what was last applied, so that settings which are not ours stay."""
    applied = json.loads(record.read_bytes()) if record.exists() else {}
    if wanted == applied:
        return
    before, after = _snapd_keys(applied), _snapd_keys(wanted)
    assertions = wanted.get("store-assertions", "")
    if url := wanted.get("store-proxy-url"):
        assertions, after["proxy.store"] = _store_at(url)
    if assertions:
        _run([str(snap), "ack", "/dev/stdin"], assertions)
    if words := [f"{key}={after.get(key, '')}" for key in sorted(before | after)]:
        # As a word, a proxy's password would show in the process list; snap has no other way in.
        _run([str(snap), "set", "system", *words])
    write_durably(record, json.dumps(wanted).encode())


def _snapd_keys(settings: dict[str, str]) -> dict[str, str]:
    return {
        f"proxy.{key.partition('-')[0]}": settings.get(key.removesuffix("-url"), "")
        for key in settings
        if "-proxy" in key
    }


def _store_at(url: str) -> tuple[str, str]:
    """A store proxy's assertions, and its id."""
    from urllib.request import urlopen

    if not url.startswith(("http://", "https://")):
        raise GrigriError("snap-store-proxy-url is not an http or https URL")
    with urlopen(f"{url.rstrip('/')}/v2/auth/store/assertions", timeout=_PATIENCE) as reply:
        assertions = reply.read(1 << 20).decode()
    if found := re.search(r"^store: (\S+)", assertions, re.MULTILINE):
        return assertions, found[1]
    raise GrigriError("the assertions at snap-store-proxy-url name no store")


def _run(command: list[str], stdin: str = "") -> None:
    try:
        done = subprocess.run(
            command, input=stdin, capture_output=True, text=True, timeout=_PATIENCE
        )
    except subprocess.TimeoutExpired:
        raise GrigriError(f"snap {command[1]} did not end in {_PATIENCE} seconds") from None
    if done.returncode:
        raise GrigriError(f"snap {command[1]} failed: {done.stderr.strip()}")
