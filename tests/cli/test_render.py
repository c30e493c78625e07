import time

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from grigri.cli.render.status import port_summary
from grigri.cli.render.table import table
from grigri.cli.render.text import MAX_CELL_LENGTH, abridged, printable
from grigri.cli.render.times import date_and_time, format_times, time_of_day
from grigri.cli.render.yaml_text import to_yaml
from grigri.domain.ports import parse_port_range

TEXTS = st.text() | st.text("ab :#\n\r\t\x1b[m\x85\x9b\u202e'\"é.")


@given(TEXTS, st.integers(1, 40))
def test_an_abridged_message_is_one_short_printable_line(text, repeats):
    line = abridged(f"{text}\nerror " * repeats)
    assert line.isprintable()
    assert len(line) <= MAX_CELL_LENGTH


@pytest.mark.parametrize(
    "message",
    [
        "QUOTA_EXCEEDED " + "x " * 1000,
        "x " * 1000 + "QUOTA_EXCEEDED",
        "launching\n" + "step\n" * 200 + "Error: QUOTA_EXCEEDED\n" + "tidying up\n" * 200,
    ],
)
def test_an_abridged_message_keeps_its_cause(message):
    assert "QUOTA_EXCEEDED" in abridged(message)


def test_escape_codes_are_removed_whole():
    assert printable("\x1b[31mred\x1b[0m \x1b]0;title\x07done\r\n") == "red done\n"


@given(TEXTS)
def test_yaml_keeps_any_text_whole_and_sends_no_control_character(text):
    written = to_yaml({"message": text})
    assert yaml.safe_load(written) == {"message": text}
    assert written.replace("\n", "").isprintable()


def test_yaml_quotes_text_that_would_read_as_another_type():
    assert to_yaml({"0": "22.04", "b": "yes", "c": 1}) == '"0": "22.04"\nb: "yes"\nc: 1\n'


def test_yaml_has_an_empty_key_on_the_line_of_its_value():
    assert to_yaml({"": "alpha", "db": ""}) == '"": alpha\ndb: ""\n'


def test_columns_line_up_around_wide_characters():
    assert table(("A", "Count"), [("日本", 1), ("x", 10)], right={"Count"}).splitlines() == [
        "A     Count",
        "日本      1",
        "x        10",
    ]


def test_ports_are_grouped_as_juju_groups_them():
    ports = ["443/tcp", "80/tcp", "81/tcp", "82-90/tcp", "53/udp", "icmp"]
    assert port_summary(map(parse_port_range, ports)) == "icmp 80-90,443/tcp 53/udp"


@pytest.fixture
def india():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "IST-5:30")
        time.tzset()
        yield
    time.tzset()


def test_times_have_jujus_formats(india):
    assert date_and_time(0, utc=False) == "01 Jan 1970 05:30:00+05:30"
    assert date_and_time(0, utc=True) == "1970-01-01 00:00:00Z"
    assert time_of_day(0, utc=False) == "05:30:00+05:30"


def test_an_application_named_since_is_not_taken_for_a_time():
    assert format_times({"since": {"since": 1}}, str) == {"since": {"since": "1"}}
