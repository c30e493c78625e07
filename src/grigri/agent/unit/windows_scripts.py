"""Naming a failed charm's scripts that were saved on Windows. A shell's own errors hide that."""

import codecs
from contextlib import suppress
from pathlib import Path

from grigri.agent.unit.charm_deployer import read_manifest
from grigri.domain.errors import quoted

_MOST_NAMED = 3


def with_windows_scripts(cause: str, charm: Path, output: str) -> str:
    """The cause of a hook's or an action's failure, and the scripts that may be behind it."""
    found = []
    with suppress(OSError):  # The failure must be recorded, whatever it has done to its files.
        own = sorted(name for name in read_manifest(charm) if not name.startswith("venv/"))
        found = [name for name in own if _is_windows_script(charm / name, output)]
    if not found:
        return cause
    found.sort(key=lambda name: Path(name).name not in output)
    return (
        f"{cause} (a shell cannot read Windows line endings or a byte order mark, "
        f"so save {', '.join(map(quoted, found[:_MOST_NAMED]))} without them)"
    )


def _is_windows_script(path: Path, output: str) -> bool:
    # A file that is sourced may have any name, but a shell's error gives it, with a colon.
    is_script = path.suffix in (".sh", ".bash") or f"{path.name}: " in output
    if (path.suffix and not is_script) or not path.is_file():
        return False
    with path.open("rb") as file:
        first = file.readline(512)
    text = first.removeprefix(codecs.BOM_UTF8)
    return (is_script or text.startswith(b"#!")) and (text != first or text.endswith(b"\r\n"))
