"""Which names complete a line. tests/e2e/test_completion.py has the shells."""

import threading

import pytest

from grigri.cli import completing
from grigri.client import Client
from grigri.wire.models import AddModel
from tests.support.in_process import connect
from tests.support.world import DB, WEB


@pytest.fixture
def names(world, run, monkeypatch):
    world.deploy(DB)
    world.deploy(WEB, num_units=2)
    world.call(AddModel("dev"))
    grigri = connect(world, run, monkeypatch)
    monkeypatch.setattr(completing, "_PATIENCE_SECONDS", 60)

    def names(line):
        done = grigri("completion", "zsh", "--names", stdin=f"grigri {line}")
        assert (done.code, done.err) == (0, "")
        return " ".join(done.out.split()[1:]) if done.out else None

    return names


CASES = {
    "config ": "db web",
    "-q --log-file x config 'w": "web",
    "config web ": None,
    "config -m dev ": "",
    "config -m missing ": "",
    "integrate db w": "web",
    "remove-unit db/0 w": "web/0 web/1",
    "remove-machine ": "0 1 2",
    "ssh ": "0 1 2 db/0 web/0 web/1",
    "ssh db/0 ": None,
    "status d": "db db/0",
    "run db/0 w": "web/0 web/1",
    "run db/0 backup ": None,
    "wait-for ": "application machine model unit",
    "wait-for unit d": "db/0",
    "exec --unit=db/0,w": "--unit=db/0,web/0 --unit=db/0,web/1",
    "debug-log -x d": "db db/0",
    "status -m d": "default dev",
    "status -m admin/d": "admin/default admin/dev",
    "status -m test:def": "test:default",
    "switch ": "controller default dev test",
    "models -c ": "test",
    "add-model ": None,
    "deploy ./web ": None,
    "refresh web --path ": None,
    "config --unknown ": None,
    "unknown ": None,
}


def test_each_argument_gets_its_own_kind_of_name(names):
    assert {line: names(line) for line in CASES} == CASES


def test_a_name_that_a_shell_would_interpret_is_left_out(names, monkeypatch):
    found = {"application": ["$(id)", "a b", "a\x1b", "a*", "a\n", "plain"]}
    monkeypatch.setattr(Client, "call_route", lambda *_: found)
    assert names("config ") == "plain"


def test_a_controller_that_does_not_answer_is_given_up(names, monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(Client, "call_route", lambda *_: answer.wait())
    monkeypatch.setattr(completing, "_PATIENCE_SECONDS", 0.01)
    assert names("config ") == ""
    answer.set()
