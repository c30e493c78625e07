"""Rules on the paths inside a charm, the same for an archive and for what is about to be one.

A layout that passes can be unpacked in any order without touching anything outside its folder.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from grigri.domain.errors import Invalid, quoted

MAX_ARCHIVE_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_FILES = 100_000
MAX_LINKS = 5000
MAX_PATH_BYTES = 1024

_MAX_NAME_BYTES = 255
_MAX_LINK_HOPS = 40  # as in Linux

# Compiled modules whose packages fall back to plain Python when they cannot be loaded.
_SPEED_UPS = re.compile(
    r"(?:yaml/_yaml|markupsafe/_speedups|simplejson/_speedups|wrapt/_wrappers|msgpack/_cmsgpack"
    r"|websockets/speedups|charset_normalizer/\w+|tomli/\w+|[0-9a-f]+__mypyc)\."
)


def clean_path(name: str) -> str:
    """An entry's path without "." and empty steps; "" for the charm's own folder."""
    steps = [step for step in name.split("/") if step not in ("", ".")]
    if name.startswith("/") or ".." in steps:
        raise Invalid(f"path {quoted(name)} leads outside the charm")
    if re.search("[\0\ud800-\udfff]", name):
        raise Invalid(f"path {quoted(name)} is not UTF-8 text", cure="rename it")
    if len(name.encode()) > MAX_PATH_BYTES or any(len(s.encode()) > _MAX_NAME_BYTES for s in steps):
        raise Invalid(f"path {quoted(name)} is too long")
    return "/".join(steps)


def check_totals(files: int, unpacked_bytes: int) -> None:
    if files > MAX_FILES:
        raise Invalid(f"the charm has more than the limit of {MAX_FILES} files")
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise Invalid(f"the charm unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")


def check_layout(paths: Iterable[str], leaves: Collection[str], links: Mapping[str, str]) -> None:
    """`leaves` are the paths that are not folders, and `links` the targets of those that link."""
    for path in paths:
        parent = path
        while parent := parent.rpartition("/")[0]:
            if parent in leaves:
                raise Invalid(f"{quoted(path)} lies under {quoted(parent)}, which is not a folder")
    if len(links) > MAX_LINKS:
        raise Invalid(f"the charm has more than the limit of {MAX_LINKS} links")
    for link in links:
        resolve(link, links)


def resolve(path: str, links: Mapping[str, str]) -> str:
    """Follow links step by step as the kernel would, refusing to leave the charm."""
    reached: list[str] = []
    ahead = path.split("/")[::-1]
    followed: list[str] = []
    while ahead:
        step = ahead.pop()
        if step == "..":
            if not reached:
                raise _escape(path)
            reached.pop()
        elif step not in ("", "."):
            target = links.get("/".join((*reached, step)))
            if target is None:
                reached.append(step)
                continue
            if target.startswith("/"):
                raise _escape(path)
            followed.append(target)
            if len(followed) > _MAX_LINK_HOPS or sum(map(len, followed)) > MAX_PATH_BYTES:
                raise Invalid(f"link {quoted(path)} is part of a loop, or of too long a chain")
            ahead += target.split("/")[::-1]
    return "/".join(reached)


def _escape(link: str) -> Invalid:
    return Invalid(
        f"link {quoted(link)} leads outside the charm",
        cure="put a copy of its target in the charm instead",
    )


def tied_python(paths: Iterable[str]) -> str | None:
    """The one minor version of Python that the charm's venv works with, if it is tied to one."""
    versions = set()
    for path in paths:
        if match := re.match(r"venv/lib/python3\.([0-9]+)/", path) or (
            needs_compiled(path) and re.search(r"\.cpython-3([0-9]+)m?-[^/]*$", path)
        ):
            versions.add(f"3.{match[1]}")
    return versions.pop() if len(versions) == 1 else None


def needs_compiled(path: str) -> bool:
    """Whether this is machine code in the venv that its package cannot do without."""
    return path.startswith("venv/") and path.endswith(".so") and not _SPEED_UPS.match(path, 5)
