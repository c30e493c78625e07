"""A cloud's name on the host, which goes with its machines when their folder is moved.

Mounts, sockets and cgroups follow a renamed folder by themselves, so no machine is disturbed.
"""

import hashlib
import json
import os
import secrets
from pathlib import Path

from grigri.durable import write_durably

_KEPT_NAME = "name"


def cloud_name(folder: Path) -> str:
    """The name of a cloud's link on the host, and the start of its cgroups' names."""
    folder = folder.resolve()
    if kept := _read(folder / _KEPT_NAME):
        return kept.decode()
    seed = os.fsencode(folder) + _read(_salt_file(folder))
    return f"grigri-{hashlib.sha256(seed).hexdigest()[:8]}"


def move_cloud(source: Path, target: Path) -> None:
    """Both are the `cloud` of a controller's folder, in one data folder. Safe to repeat."""
    if not source.exists():
        return
    write_durably(source / _KEPT_NAME, cloud_name(source).encode())
    # A later cloud at the same path must not take these machines for strays of its own.
    write_durably(_salt_file(source.resolve()), secrets.token_hex(8).encode())
    for config in source.glob("machines/*/plan.json"):
        text = config.read_text()
        for form in (Path.resolve, Path.absolute):
            text = text.replace(_as_prefix(form(source.parent)), _as_prefix(form(target.parent)))
        write_durably(config, text.encode(), 0o644)
    source.rename(target)


def _as_prefix(folder: Path) -> str:
    return json.dumps(f"{folder}/")[:-1]


def _salt_file(folder: Path) -> Path:
    controller = folder.parent
    return controller.parent.parent / "moved-clouds" / controller.name


def _read(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""
