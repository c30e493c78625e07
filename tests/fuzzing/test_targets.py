"""Each target on a few seeded inputs, with no engine. `make fuzz` goes much further."""

import socket
import subprocess

import pytest

from tests.fuzzing import TARGETS
from tests.fuzzing.confinement import confined
from tests.fuzzing.trial import Trial, seeded_inputs

pytestmark = pytest.mark.slow

INPUTS = {"bundles": 100, "metadata": 100, "user-data": 60, "hook-tools": 400}


def check_finds_nothing(trial, count):
    accepted = 0
    try:
        for data in seeded_inputs(1, count):
            accepted += trial.run(data)
    except Exception as error:
        error.add_note(f"replay it with --replay {data.hex()}")
        raise
    finally:
        trial.close()
    assert count / 20 < accepted < count, "the inputs must reach both outcomes"


@pytest.mark.parametrize("name", [name for name in TARGETS if name != "api"])
def test_a_parser_accepts_or_refuses_in_one_line(name, tmp_path):
    check_finds_nothing(Trial(TARGETS[name], tmp_path), INPUTS.get(name, 3000))


def test_the_api_accepts_or_refuses_with_nothing_changed(database_url, tmp_path):
    check_finds_nothing(Trial(TARGETS["api"], tmp_path, url=database_url), 50)


def test_an_input_cannot_reach_beyond_its_folder(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    with socket.socket(socket.AF_UNIX) as client, confined(inside):
        (inside / "kept").write_text("")
        for escape in (
            lambda: (inside / "../lost").write_text(""),
            lambda: client.connect(str(inside / "socket")),
            lambda: subprocess.run(["true"]),
        ):
            with pytest.raises(PermissionError, match="not while fuzzing"):
                escape()
