"""`history`, through the command line."""

import json
import time

import pytest
import yaml

from grigri.wire.annotations import SetAnnotations
from grigri.wire.applications import AddUnits, SetConfig
from tests.support.accounts import add_user
from tests.support.in_process import connect
from tests.support.world import PLAIN

pytestmark = pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)


@pytest.fixture
def grigri(world, run, monkeypatch):
    add_user(world, "ops", "write")
    world.deploy(PLAIN)
    world.settle()
    world.now += 3 * 86400
    monkeypatch.setattr(time, "time", lambda: world.now)
    return connect(world, run, monkeypatch)


def test_the_table_has_a_row_for_each_line(grigri):
    grigri("config", "plain", "size=2", "note=two words", user="ops")
    grigri("remove-unit", "plain/0", "--no-prompt")
    assert grigri("history", "plain", "-n", "2", "--utc", user="ops").out.splitlines() == [
        "Time                  User   Request       Change",
        '2027-01-18 08:00:00Z  ops    set-config    set plain note: (unset) -> "two words"',
        "                                           set plain size: 1 -> 2",
        "2027-01-18 08:00:00Z  admin  remove-units  remove unit plain/0",
        "                                           then remove machine 0",
    ]


def test_json_and_yaml_are_the_same_document(grigri):
    grigri("config", "plain", "size=2", user="ops")
    document = json.loads(grigri("history", "--user", "ops", "--format", "json").out)
    assert document == [
        {
            "time": "2027-01-18T08:00:00Z",
            "user": "ops",
            "request": "set-config",
            "automatic": False,
            "changes": ["set plain size: 1 -> 2"],
            "consequences": [],
            "omitted": 0,
        }
    ]
    assert yaml.safe_load(grigri("history", "-u", "ops", "--format", "yaml").out) == document
    assert grigri("history", "--since", "2099-01-01", "--format", "json").out == "[]\n"


def test_since_takes_a_duration_or_a_time(world, grigri):
    world.call(AddUnits("plain"))
    for since, entries in {
        "90m": 1,
        "4d": 2,
        "2027-01-15": 2,
        "2027-01-15T08:00:01": 1,
        "2027-01-15T09:00+01:00": 2,
        "2028-01-01": 0,
    }.items():
        shown = grigri("history", "plain", "--since", since, "--utc", "--format", "json")
        assert len(json.loads(shown.out)) == entries, since


def test_bad_input_gets_one_error(grigri):
    for words in ("--since soon", "--since 2027-13-01", "--since=", "-n 0", "web/x", "a b"):
        refused = grigri("history", *words.split())
        assert refused.code and refused.err.startswith("ERROR "), words
        assert (refused.out, refused.err.count("\n")) == ("", 1)


@pytest.mark.parametrize("format", ["tabular", "json", "yaml"])
def test_a_users_text_cannot_steer_the_terminal(world, grigri, format):
    text = "a\x1b[2J\x9b\u202e\r\nb"
    world.call(SetConfig("plain", {"note": text}))
    world.call(SetAnnotations("model", {text: "c"}))
    shown = grigri("history", "-n", "2", "--format", format).out
    assert shown.replace("\n", "").isprintable() and "annotation" in shown
    assert format != "tabular" or len(shown.splitlines()) == 3
