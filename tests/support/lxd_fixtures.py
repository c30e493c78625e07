"""Two kinds of `lxd` for a test file to import, each a server of that file's own."""

import pytest

from tests.support.lxd import lxd_server


@pytest.fixture(name="lxd", scope="module")
def lxd_with_idle_image():
    with lxd_server() as server:
        server.add_idle_image()
        yield server


@pytest.fixture(name="lxd", scope="module")
def lxd_on_its_network():
    """For a cloud's stand-in, whose instances are LXD's."""
    with lxd_server() as server, server.network():
        yield server
