"""The tutorial's commands, run as they are written, print what the page says."""

import re
import shlex
import signal
import subprocess
from pathlib import Path

from tests.support.cli import PROGRAM
from tests.support.sandboxes import leftovers

ROOT = Path(__file__).parents[2]


def steps(page):
    """Each command's words, and the lines shown under it."""
    for block in re.findall(r"^```console\n(.*?)^```", page, re.M | re.S):
        for step in re.split(r"^\$ ", block, flags=re.M)[1:]:
            command, *shown = step.splitlines()
            yield shlex.split(command), shown


def first_missing(shown, printed):
    """The lines must come in order. The widths of columns are not compared."""
    remaining = (" ".join(line.split()) for line in printed.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if not any(re.fullmatch(pattern, each) for each in remaining):
            return line
    return None


def first_line_of_server(grigri, args):
    options = {"env": grigri.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAM, *args], **options) as server:
        try:
            return server.stdout.readline()
        finally:
            server.send_signal(signal.SIGTERM)


def test_the_tutorial_works_as_written(fresh):
    for (program, *args), shown in steps((ROOT / "docs/tutorial.md").read_text()):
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
