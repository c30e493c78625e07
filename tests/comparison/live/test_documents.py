"""Juju's client reads the same model from a real Juju and from grigri.

With TEST_RECORD set, what it reads from Juju becomes what grigri is held to.
"""

import os

import pytest

from tests.comparison.documents.differences import differences, outdated, record, unknown
from tests.comparison.documents.model import build
from tests.comparison.documents.reading import read_all, run_tasks
from tests.comparison.grigri_system import grigri_system
from tests.comparison.juju_system import juju_system
from tests.juju_clients.session import built


@pytest.mark.timeout(1200)
def test_juju_prints_what_is_recorded(tmp_path):
    with juju_system(tmp_path) as system:
        build(system)
        printed = run_tasks(system) | read_all(system)
    if os.environ.get("TEST_RECORD"):
        record(printed)
    assert differences(printed) == []


@pytest.mark.timeout(1200)
def test_jujus_client_prints_the_same_of_grigri_but_for_the_known_differences(tmp_path):
    with grigri_system(tmp_path) as system:
        build(system)
        system.program, system.env["JUJU_DATA"] = built("TEST_JUJU"), system.env["GRIGRI_DATA"]
        found = differences(run_tasks(system) | read_all(system))
    assert (unknown(found, "juju"), outdated(found, "juju")) == ([], [])
