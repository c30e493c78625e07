"""Each file has a site of its own, and its tests run in order.

With TEST_RECORD set, a file that names a `RECORDING` writes what its clients send to it.
"""

import contextlib
import os

import pytest

from tests.juju_clients.proxy import proxied
from tests.juju_clients.recorder import Recorder
from tests.juju_clients.session import Session
from tests.juju_clients.sites import ROOT, new_site

pytest.register_assert_rewrite("tests.juju_clients.terraform.lifecycle")


@pytest.fixture(scope="module")
def session(request, tmp_path_factory):
    name = os.environ.get("TEST_RECORD") and getattr(request.module, "RECORDING", None)
    folder, failures = tmp_path_factory.mktemp("site"), request.session.testsfailed
    with new_site(folder) as site:
        constants = {value: placeholder for placeholder, value in site.constants().items()}
        recorder = Recorder(constants | {f"{folder}/": "", f"{ROOT}/": ""})
        with proxied(site, recorder) if name else contextlib.nullcontext():
            session = Session(site, recorder, folder)
            session.grigri("add-model", "default")
            yield session
    if name and request.session.testsfailed == failures:
        recorder.save(name)


@pytest.fixture(scope="module")
def juju(session):
    """The real `juju` 3.6, on grigri's client files."""
    return session.program("juju", "TEST_JUJU")
