"""What the real clients sent is still answered. No program of Juju's is needed."""

import pytest

from tests.juju_clients import recording
from tests.juju_clients.replay import Replay
from tests.juju_clients.sites import new_site


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(file.stem for file in recording.FOLDER.glob("*.jsonl")))
def test_recorded_requests_are_answered_as_they_were(name, tmp_path):
    with new_site(tmp_path) as site:
        Replay(site).run(recording.read(name))
