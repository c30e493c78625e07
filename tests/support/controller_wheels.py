"""The wheels that `bootstrap` uploads, for a command whose network has no package index."""

import os
from unittest import mock

from grigri.charms.build.python.venv import Interpreter
from grigri.domain.bases import parse_base
from grigri.installer.controller_software import fetch_dependencies
from tests.support.lxd_image import ARCH, BASE


def cache_controller_wheels(cache, cloud_type, python=None):
    """Call it outside that network. The host's `python` is by default that of the LXD image."""
    with mock.patch.dict(os.environ, GRIGRI_CACHE=str(cache)):
        fetch_dependencies(Interpreter(python or parse_base(BASE).python, ARCH), cloud_type, print)
