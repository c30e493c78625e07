"""grigri's reading commands print what a real Juju printed of the same model."""

import pytest

from tests.comparison.documents.differences import KNOWN, differences, outdated, unknown
from tests.comparison.documents.model import build
from tests.comparison.documents.reading import read_all, run_tasks
from tests.comparison.grigri_system import grigri_system
from tests.comparison.manual import listed_under


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with grigri_system(tmp_path_factory.mktemp("grigri")) as system:
        build(system)
        return differences(run_tasks(system) | read_all(system))


@pytest.mark.slow
def test_documents_are_jujus_but_for_the_known_differences(found):
    assert unknown(found, "grigri") == []


@pytest.mark.slow
def test_each_known_difference_still_shows(found):
    assert outdated(found, "grigri") == []


def test_the_manual_lists_the_known_differences():
    assert listed_under("JSON and YAML") == list(KNOWN)
