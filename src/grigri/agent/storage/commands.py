"""The system's programs for disks, and its table of mounts."""

import os
import re
import subprocess
from pathlib import Path

from grigri.domain.errors import GrigriError, Unavailable

_COMMAND_SECONDS = 600


def run(*command: str | Path, allowed: int = 0) -> str:
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_COMMAND_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"cannot run {command[0]}: {error}") from None
    if done.returncode not in (0, allowed):
        raise GrigriError(" ".join(done.stderr.split()) or f"{command[0]} failed")
    return done.stdout.strip()


def mounts() -> dict[Path, str]:
    """The source of what is uppermost at each mount point."""
    found = {}
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        point = re.sub(rb"\\([0-7]{3})", _unescape, line.split(b" ")[4])
        source = line.partition(b" - ")[2].split(b" ")[1]
        found[Path(os.fsdecode(point))] = os.fsdecode(source)
    return found


def mounts_inside(folder: Path) -> list[Path]:
    top = folder.resolve()
    return [point for point in mounts() if point.is_relative_to(top)]


def unmount(point: Path) -> None:
    # Lazily, as a workload may use it until its stop hook, which comes later.
    if point.resolve() in mounts():
        run("umount", "--lazy", point.resolve())


def _unescape(octal: re.Match[bytes]) -> bytes:
    return bytes([int(octal[1], 8)])
