"""grigri as the README installs it, and with the bytecode that its first use would leave.

The development environment's .pth files slow every start.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

_PROJECT = Path(__file__).parents[1]


@contextmanager
def installed_program() -> Iterator[Path]:
    """The `grigri` of a new environment, beside that environment's `python`."""
    with tempfile.TemporaryDirectory(prefix="grigri-tool-") as folder:
        command = [find_uv_bin(), "tool", "install", "--quiet", "--python", sys.executable]
        command += ["--compile-bytecode", "--reinstall-package", "grigri", str(_PROJECT)]
        places = {"UV_TOOL_DIR": folder, "UV_TOOL_BIN_DIR": f"{folder}/bin"}
        subprocess.run(command, env=os.environ | places, check=True)
        yield Path(folder, "grigri/bin/grigri")
