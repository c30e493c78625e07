"""Reading a root filesystem from outside: no link in it leads out, and nothing in it is run."""

import os
import re
from pathlib import Path

from grigri.domain.bases import Base
from grigri.domain.errors import Invalid, quoted

SYSTEMD = "lib/systemd/systemd"
PYTHON = "usr/bin/python3"
_MOST_LINKS = 40  # as in Linux


def within(root: Path, path: str) -> Path:
    """Where a path leads for a process whose root this is."""
    reached, ahead, links = root, path.split("/"), 0
    while ahead:
        name = ahead.pop(0)
        if name == "..":
            reached = root if reached == root else reached.parent
        elif name in ("", ".") or not os.path.islink(reached / name):  # noqa: PTH114
            reached /= name
        elif (links := links + 1) > _MOST_LINKS:
            raise Invalid(f"{quoted(path)} leads through a loop of links")
        else:
            target = str((reached / name).readlink())
            ahead[:0] = target.split("/")
            reached = root if target.startswith("/") else reached
    return reached


def os_release(root: Path) -> dict[str, str]:
    for path in ("etc/os-release", "usr/lib/os-release"):
        if (file := within(root, path)).is_file():
            with file.open(encoding="utf-8-sig", errors="replace") as text:
                return dict(
                    re.findall(r"""^(\w+)=["']?(.*?)["']?[ \t]*$""", text.read(2**16), re.M)
                )
    return {}


def base_of(root: Path) -> Base:
    release = os_release(root)
    channel = release.get("VERSION_ID") or release.get("VERSION_CODENAME") or "rolling"
    return Base(release.get("ID", "linux"), channel)


def named_python(root: Path) -> str | None:
    """The minor version in the name of the file that python3 links to."""
    named = re.fullmatch(r"python(3\.\d{1,3})", within(root, PYTHON).name)
    return named[1] if named else None


def processor_of(program: Path) -> bytes:
    """The word size, byte order and instruction set in a program's ELF header."""
    with program.open("rb") as file:
        header = file.read(20)
    return header[:6] + header[18:]
