"""The command that makes the first controller is ended while it does."""

import signal
import subprocess
import sys

from grigri.client import hosted
from tests.support.cli import PROGRAM
from tests.support.waiting import eventually

# What the first deploy runs, killed just before or just after it registers the controller.
KILLED = """
import os, sys
from grigri.cli.first_use import ensure_controller
from grigri.client import ClientFiles

def add_and_die(*arguments, add=ClientFiles.add_controller, **options):
    if sys.argv[1] == "after":
        add(*arguments, **options)
    os.kill(os.getpid(), 9)

ClientFiles.add_controller = add_and_die
ensure_controller(None)
"""


def test_a_controller_is_replaced_if_it_was_never_registered_and_never_once_it_is_used(fresh):
    folder, pids = fresh.data / "controllers/local", []
    folder.mkdir(parents=True)  # as the earliest kill leaves it
    for moment in ("before", "after"):
        killed = subprocess.run([sys.executable, "-c", KILLED, moment], env=fresh.env, check=False)
        assert killed.returncode == -signal.SIGKILL
        pids.append(hosted.pid(str(folder)))
    assert all(pids) and pids[0] != pids[1]

    fresh("add-model", "work")
    listing = fresh.data / "controllers.yaml"
    aside = listing.rename(listing.with_suffix(".aside"))
    try:
        assert "already exists" in fresh.run("add-model", "more").stderr
    finally:
        aside.rename(listing)
    assert fresh.status()["model"]["name"] == "work"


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
