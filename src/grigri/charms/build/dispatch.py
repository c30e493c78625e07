"""The scripts by which the agent starts a charm: making the missing one, and making all run."""

import re
import shlex

from grigri.charms import layout, tree
from grigri.charms.build.parts import Part
from grigri.charms.tree import Entry, Tree
from grigri.domain.errors import Invalid, quoted

_DISPATCH = """\
#!/bin/sh
export JUJU_DISPATCH_PATH="${{JUJU_DISPATCH_PATH:-$0}}"
export PYTHONPATH="$PWD/lib:$PWD/venv{site_packages}"
{library_path}exec python3 {entrypoint}
"""
_LIBRARY_PATH = (
    'export LD_LIBRARY_PATH="$PWD/usr/lib:$PWD/lib:$PWD/usr/lib/$(uname -m)-linux-gnu"\n'
)
_SHARED_LIBRARY = re.compile(r"(?:usr/)?lib/(?:[^/]+-linux-gnu/)?[^/]+\.so(?:\.[\d.]+)?")
# Where charmcraft's venv keeps packages, and so where a script may have added some.
_SITE_PACKAGES = re.compile(r"venv/lib/python3\.\d+/site-packages(?=/)")


def dispatch_file(parts: list[Part], files: Tree) -> Tree:
    """The script that starts an ops charm."""
    for part in parts:
        if part.entrypoint in files and part.plugin != "reactive":
            sites = {found[0] for found in map(_SITE_PACKAGES.match, files) if found}
            script = _DISPATCH.format(
                entrypoint=shlex.quote(f"./{part.entrypoint}"),
                site_packages="".join(f":$PWD/{site}" for site in sorted(sites)),
                library_path=_LIBRARY_PATH if any(map(_SHARED_LIBRARY.fullmatch, files)) else "",
            )
            return {"dispatch": Entry.of_text(script, 0o755)}
    for part in parts:
        expected = part.spec.has("charm-entrypoint") or part.plugin in ("uv", "poetry", "python")
        if expected and "dispatch" not in files:
            raise Invalid(f"the charm's entry point {quoted(part.entrypoint)} is missing")
    return {}


def with_runnable_hooks(files: Tree) -> Tree:
    """Make dispatch, hooks and actions executable, along with the files that they link to."""
    links = tree.links_of(files)
    folders = {layout.resolve(name, links) for name in ("hooks", "actions")}
    scripts = {
        layout.resolve(path, links)
        for path in files
        if path == "dispatch" or _is_hook(path, folders)
    }
    return {
        path: _runnable(entry) if path in scripts and entry.is_file else entry
        for path, entry in files.items()
    }


def _is_hook(path: str, folders: set[str]) -> bool:
    folder, _, name = path.rpartition("/")
    return folder in folders and re.fullmatch(r"[a-z0-9][\w-]*", name) is not None


def _runnable(script: Entry) -> Entry:
    """A script saved with a byte order mark or CRLF names no interpreter that Linux can find."""
    with script.open() as file:
        first = file.readline(512)
        shebang = first.decode("utf-8-sig", "surrogateescape").encode(errors="surrogateescape")
        if not shebang.startswith(b"#!") or (shebang == first and not first.endswith(b"\r\n")):
            return script.executable()
        content = (shebang + file.read()).replace(b"\r\n", b"\n")
    return Entry(script.mode, content, len(content)).executable()
