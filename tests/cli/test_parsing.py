import pytest
from hypothesis import given
from hypothesis import strategies as st

from grigri.cli import catalog
from grigri.cli.command import GLOBAL_FLAGS
from grigri.cli.parsing import parse
from grigri.domain.errors import Misuse

COMMANDS = catalog.all_commands()


def parsed(line):
    name, *rest = line.split() if isinstance(line, str) else line
    return parse(catalog.load(name), rest)


@pytest.mark.parametrize(
    "line",
    [
        "deploy -n 3 ./web shop",
        "deploy ./web -n3 shop",
        "deploy ./web shop --num-units=3",
        "deploy ./web --num-units 3 -- shop",
        "deploy -qn3 ./web shop",
        "deploy -n=3 ./web shop",
        "deploy --n 3 ./web shop",
        "deploy -n 1 ./web shop -n 3",
    ],
)
def test_flags_mix_with_words_in_every_spelling(line):
    args = parsed(line)
    assert (args.words, args.num_units) == (["./web", "shop"], 3)


def test_a_switch_takes_a_value_only_after_an_equals_sign():
    assert parsed("exec --parallel=false ls").parallel is False
    assert parsed("exec --parallel false").words == ["false"]


def test_everything_after_two_dashes_is_a_word():
    assert parsed("exec -u a/0 -- ls --all -- -l").words == ["ls", "--all", "--", "-l"]


def test_a_key_that_starts_with_dashes_is_a_word():
    key = "-----BEGIN PRIVATE KEY-----\nAAAA=\n"
    assert parsed(["add-ssh-key", key]).words == [key]


def test_a_repeated_flag_keeps_every_value_whole():
    assert parsed("deploy x --config a=b=c --config=-d=").config == ["a=b=c", "-d="]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("status --form json", "not defined: --form; did you mean --format"),
        ("status --format", "option needs an argument: --format"),
        ("status --format xml", 'unknown format "xml"'),
        ("status --utc=maybe", "not true or false"),
        ("status --watch 5", "not a duration"),
        ("deploy", "no charm or bundle specified"),
        ("deploy a b c", r'unrecognized args: \["c"\]'),
        ("deploy a -n -1", "not a whole number"),
        ("deploy a -n ²", "not a whole number"),
        ("deploy a --base jammy", "invalid base"),
        ("deploy a --device x", "does not support Juju's option --device"),
        ("integrate a", "no other application specified"),
        ("remove-unit", "no unit specified"),
        ("models extra", "unrecognized args"),
    ],
)
def test_a_wrong_line_is_refused_with_its_cause(line, message):
    with pytest.raises(Misuse, match=message):
        parsed(line)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.name)
def test_a_command_is_declared_soundly(command):
    names = [each for flag in (*GLOBAL_FLAGS, *command.flags) for each in flag.names]
    assert len({*names, *command.lacks}) == len(names) + len(command.lacks)
    assert command.summary.endswith(".")


def test_no_two_commands_share_a_name():
    names = [name for command in COMMANDS for name in command.names]
    assert len(names) == len(set(names))


def test_a_command_is_found_without_importing_another_commands_module(monkeypatch):
    imported, declared_in = [], catalog._declared_in
    monkeypatch.setattr(catalog, "_declared_in", lambda m: imported.append(m) or declared_in(m))
    for command in COMMANDS:
        for name in command.names:
            imported.clear()
            assert catalog.load(name) is command
            assert imported == [command.run.__module__.rpartition(".")[2]], name


@given(
    st.sampled_from([command.name for command in COMMANDS]),
    st.lists(st.text("-=nmqo 1é") | st.sampled_from(["--", "--format", "--to", "--base"])),
)
def test_any_line_is_parsed_or_refused(name, line):
    try:
        words = parsed([name, *line]).words
    except Misuse as error:
        assert error.cause
    else:
        assert all(word in line for word in words)
