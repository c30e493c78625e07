"""The tutorial's commands, run as they are written, print what the page says."""

import signal
import subprocess
from pathlib import Path

from tests.support.cli import PROGRAM
from tests.support.sandboxes import leftovers
from tests.support.tutorial import first_missing, steps

ROOT = Path(__file__).parents[2]


def first_line_of_server(grigri, args):
    options = {"env": grigri.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAM, *args], **options) as server:
        try:
            return server.stdout.readline()
        finally:
            server.send_signal(signal.SIGTERM)


def test_the_tutorial_works_as_written(fresh):
    for (program, *args), shown in steps():
        assert program == "grigri"
        if args[0] == "dashboard":
            printed = first_line_of_server(fresh, args)
        else:
            done = fresh.run(*args, cwd=ROOT)
            printed = done.stderr + done.stdout
            should_fail = any(line.startswith("ERROR") for line in shown)
            assert (done.returncode != 0) == should_fail, f"{args}:\n{printed}"
        assert first_missing(shown, printed) is None, f"{args}:\n{printed}"

    assert args[0] == "destroy-controller"
    assert leftovers(fresh.data / "controllers/local/cloud") == []
