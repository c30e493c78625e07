"""Rolling refreshes behind real HAProxy: no request fails, even if the controller is killed."""

import itertools
import subprocess

import pytest

from grigri.client import hosted
from tests.support.cli import PROGRAM, Grigri
from tests.support.sandboxes import require_sandboxes
from tests.support.web_stack import (
    CHECK,
    UNITS,
    deploy_stack,
    releases,
    steady_requests,
    write_release,
)

_numbers = itertools.count(2)


@pytest.fixture(scope="module")
def stack(tmp_path_factory, cache):
    """On a controller of its own, as the tests kill it."""
    require_sandboxes()
    grigri = Grigri(tmp_path_factory.mktemp("data"), cache)
    try:
        deploy_stack(grigri, write_release(tmp_path_factory.mktemp("charm"), "v1"))
        yield grigri
        log = (grigri.data / "controllers/local/controller.log").read_text()
    finally:
        grigri.kill_controllers()
    assert "Traceback" not in log, log


def roll_out(grigri, charm, *flags, kills):
    """The exit code, and all that it said. The command itself starts the controller again."""
    words = ["refresh", "web", "--path", charm, "--rolling", "--min-healthy", "1s", *flags]
    home, said = grigri.data / "controllers/local", []
    with subprocess.Popen([PROGRAM, *words], env=grigri.env, stderr=subprocess.PIPE) as command:
        for line in command.stderr:
            said.append(line.decode())
            if kills and line.startswith(b"Rollout of web: "):
                with hosted.stopped(str(home)):  # by SIGKILL
                    pass
    return command.returncode, "".join(said)


def failed(pages):
    return {page: count for page, count in pages.items() if not page.startswith("web/")}


@pytest.mark.parametrize("kills", [False, True], ids=["undisturbed", "killed-at-each-step"])
def test_a_good_release_reaches_each_unit_once_and_fails_no_request(stack, tmp_path, kills):
    before, release = releases(stack), f"v{next(_numbers)}"
    with steady_requests(stack, before["web/0"][-1], release) as pages:
        code, said = roll_out(stack, write_release(tmp_path, release), kills=kills)
        assert code == 0, said
    assert failed(pages) == {}
    assert releases(stack) == {unit: [*before[unit], release] for unit in UNITS}


@pytest.mark.parametrize(
    ("fault", "flags", "cause", "kills"),
    [
        ("failing-hook", (), 'hook failed: "upgrade-charm"', False),
        ("blocked", (), "blocked: no licence", True),
        ("dead-service", ("--check", CHECK, "--timeout", "10s"), "the check failed", False),
    ],
    ids=["failing-hook", "blocked-and-killed-at-each-step", "dead-service"],
)
def test_a_bad_release_reaches_one_unit_fails_no_request_and_is_rolled_back(
    stack, tmp_path, fault, flags, cause, kills
):
    before, charm = releases(stack), stack.status()["applications"]["web"]["charm"]
    good = before["web/0"][-1]
    with steady_requests(stack, good, good) as pages:
        code, said = roll_out(stack, write_release(tmp_path, fault), *flags, kills=kills)
        [error] = [line for line in said.splitlines() if line.startswith("ERROR")]
        assert code == 1 and cause in error and f"rolled back to {charm}" in error, said
    assert failed(pages) == {}
    # A hook that failed may have been retried before the controller was back.
    installed = [after[len(before[unit]) :] for unit, after in releases(stack).items()]
    assert sorted(list(dict.fromkeys(each)) for each in installed) == [[], [], [fault, good]]
    assert stack.status()["applications"]["web"]["charm"] == charm
    stack("wait", "--for", "active")
