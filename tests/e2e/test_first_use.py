"""The command that makes the first controller is ended while it does."""

import signal
import subprocess

from grigri.client import hosted
from tests.support.cli import PROGRAM
from tests.support.waiting import eventually


def test_what_an_ended_command_began_does_not_block_the_next(fresh):
    folder = fresh.data / "controllers/local"
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGKILL):
        with subprocess.Popen([PROGRAM, "add-model", "default"], env=fresh.env) as process:
            eventually(lambda: hosted.pid(str(folder)))
            process.send_signal(number)
        assert process.returncode == (-number if number == signal.SIGKILL else 130)
        assert folder.exists() == (number == signal.SIGKILL)
    fresh("add-model", "default")
    assert fresh.status()["model"]["name"] == "default"
