"""What the real clients sent is still answered. No program of Juju's is needed."""

import json
import re

import pytest

from tests.juju_clients import recording
from tests.juju_clients.replay import Replay
from tests.juju_clients.sites import new_site
from tests.support.ssh_host import require_sshd

NAMES = sorted(file.stem for file in recording.FOLDER.glob("*.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_recorded_requests_are_answered_as_they_were(name, tmp_path):
    if name == "ssh":
        require_sshd()
    with new_site(tmp_path) as site:
        Replay(site).run(recording.read(name))


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_names_nothing_of_the_host_that_made_it(name):
    text = json.dumps([step | {"body": ""} for step in recording.read(name)])
    assert not re.findall(r"debian@|amd64|arm64|(?<![\w.])/(?:tmp|home|root)/", text)
