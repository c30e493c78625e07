"""Recognising the `dispatch` scripts that do nothing but start a charm's Python script."""

import os
import re
from pathlib import Path

_SCRIPT = r"(?P<script>[\w./-]+)"
_COMMENTS = r"(?:\n|#[^\n]*\n)*"
_LIBRARIES = '"{0}/usr/lib:{0}/lib:{0}/usr/lib/$(uname -m)-linux-gnu"'


def _lines(*lines: str) -> str:
    """A pattern for these lines, each after any comments. SCRIPT stands for the script's path."""
    pattern = "".join(f"{_COMMENTS}{re.escape(line)}\n" for line in lines)
    return pattern.replace("SCRIPT", _SCRIPT)


def _charmcraft_venv(*linking: str) -> str:
    return _lines(
        'dispatch_path="$(dirname $(realpath $0))"',
        *linking,
        '    ln -s $(which python3) "${python_path}"',
        "fi",
        'export PYTHONPATH="${dispatch_path}/lib:${dispatch_path}/src"',
        f"export LD_LIBRARY_PATH={_LIBRARIES.format('${dispatch_path}')}",
        'exec "${python_path}" "${dispatch_path}/SCRIPT"',
    )


# charmcraft's `charm` plugin. It leaves the choice of Python to the script's first line.
_BY_SHEBANG = _lines(
    'JUJU_DISPATCH_PATH="${JUJU_DISPATCH_PATH:-$0}" PYTHONPATH=lib:venv \\\n  exec ./SCRIPT'
)
_SHEBANG = re.compile(rb"#! ?/usr/bin/(?:env )?python3\n")
_TEMPLATES = (
    _BY_SHEBANG,
    # Its `uv`, `poetry` and `python` plugins, as they are and as they first were.
    _charmcraft_venv(
        'venv_bin_path="${dispatch_path}/venv/bin"',
        'python_path="${venv_bin_path}/python"',
        'if [ ! -e "${python_path}" ]; then',
        '    mkdir -p "${venv_bin_path}"',
    ),
    _charmcraft_venv(
        'python_path="${dispatch_path}/venv/bin/python"', 'if [ ! -e "${python_path}" ]; then'
    ),
    # grigri's own build.
    _lines('export JUJU_DISPATCH_PATH="${JUJU_DISPATCH_PATH:-$0}"')
    + r'export PYTHONPATH="\$PWD/lib:\$PWD/venv(?::\$PWD/venv/lib/python3\.\d+/site-packages)*"\n'
    + "(?:{})?".format(_lines(f"export LD_LIBRARY_PATH={_LIBRARIES.format('$PWD')}"))
    + _lines("exec python3 ./SCRIPT"),
)
_MAX_BYTES = 4096


def recognised_text(dispatch: Path) -> str | None:
    """The text of the script, if it is one that charmcraft or grigri writes, and can run."""
    try:
        text = _start_of(dispatch).decode("ascii")
        if len(text) == _MAX_BYTES or not os.access(dispatch, os.X_OK):
            return None
        for template in _TEMPLATES:
            if found := re.fullmatch(f"#!/bin/sh\n{template}", text):
                script = dispatch.parent / found["script"]
                is_python = template != _BY_SHEBANG or _SHEBANG.match(_start_of(script))
                return text if is_python else None
    except (OSError, UnicodeDecodeError):
        pass
    return None


def with_python_path(text: str, folder: str) -> str:
    """A recognised script that puts the folder first on Python's path."""
    return text.replace(" PYTHONPATH=", f" PYTHONPATH={folder}:")


def without_charm(dispatch: Path, text: str) -> str:
    """A recognised script that starts the same Python, and gives it nothing to run."""
    before, _, command = text.rpartition("exec ")
    python, _, script = command.strip().rpartition(" ")
    python = python or _start_of(dispatch.parent / script).partition(b"\n")[0][2:].decode()
    return f"{before}exec {python} /dev/null\n"


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)
