"""Plays the scenario on a real Juju. With TEST_RECORD set, that becomes what grigri is held to."""

import os

import pytest

from tests.comparison.hooks.differences import differences
from tests.comparison.hooks.scenario import play
from tests.comparison.hooks.transcript import OF_JUJU, dump, load, transcribe
from tests.comparison.juju_system import juju_system


@pytest.mark.timeout(1200)
def test_juju_does_what_is_recorded(tmp_path):
    with juju_system(tmp_path) as system:
        system.set_up()
        transcript = transcribe(play(system), system)
    if os.environ.get("TEST_RECORD"):
        OF_JUJU.write_text(dump(transcript, system.version))
    assert list(differences(load(OF_JUJU.read_text()), transcript)) == []
