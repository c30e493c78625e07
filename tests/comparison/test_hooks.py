"""grigri runs the hooks that a real Juju ran in the same scenario, and its tools answer alike."""

import pytest

from tests.comparison.grigri_system import grigri_system
from tests.comparison.hooks.differences import KNOWN, KNOWN_PLACES, differences
from tests.comparison.hooks.scenario import STEPS, play
from tests.comparison.hooks.transcript import OF_JUJU, load, transcribe
from tests.comparison.manual import listed_under


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with grigri_system(tmp_path_factory.mktemp("grigri")) as system:
        system.set_up()
        return list(differences(load(OF_JUJU.read_text()), transcribe(play(system), system)))


@pytest.mark.slow
@pytest.mark.parametrize("step", [step.name for step in STEPS])
def test_a_step_goes_as_in_juju_but_for_the_known_differences(found, step):
    unknown = [each for each in found if not any(map(each.is_at, KNOWN_PLACES))]
    assert [each for each in unknown if each.step == step] == []


@pytest.mark.slow
def test_each_known_difference_still_shows(found):
    assert [place for place in KNOWN_PLACES if not any(each.is_at(place) for each in found)] == []


def test_the_manual_lists_the_known_differences():
    assert listed_under("Hooks compared with a running Juju") == list(KNOWN)
