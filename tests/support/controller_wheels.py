"""The wheels that `bootstrap` uploads, for a command whose network has no package index."""

import os
import subprocess
from pathlib import Path

from grigri.domain.bases import parse_base
from tests.support.cli import PROGRAM
from tests.support.lxd_image import ARCH, BASE

_FETCH = """
import sys
from grigri.charms.build.python.venv import Interpreter
from grigri.installer.controller_software import fetch_dependencies
fetch_dependencies(Interpreter(*sys.argv[2:]), sys.argv[1], print)
"""


def cache_controller_wheels(cache, cloud_type, python=None, program=PROGRAM):
    """Call it outside that network. The host's `python` is by default that of the LXD image.

    The cache's key holds every package on `sys.path`, which earlier tests may have added to in this
    process. So a new one fetches them, as the command would.
    """
    arguments = (cloud_type, python or parse_base(BASE).python, ARCH)
    env = os.environ | {"GRIGRI_CACHE": str(cache)}
    interpreter = Path(program).with_name("python")
    subprocess.run([interpreter, "-P", "-c", _FETCH, *arguments], env=env, check=True)
