"""The small languages that users type: each reads what Juju reads, and refuses the rest cleanly."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grigri.domain.bases import Base, parse_base
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Invalid, quoted
from grigri.domain.names import check_application, check_machine, check_unit, natural_order
from grigri.domain.placement import parse_placement
from grigri.domain.ports import parse_port_range
from grigri.domain.relations import parse_end
from grigri.domain.status import MAX_MESSAGE_LENGTH, Status, clipped
from grigri.domain.times import parse_duration


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("mem=4G cores=2", "cores=2 mem=4096M"),
        ("  cpu-cores=02\troot-disk=1.5g ", "cores=2 root-disk=1536M"),
        ("mem=512 arch=AMD64 tags=a,^b", "arch=amd64 mem=512M tags=a,^b"),
        ("mem=", "mem="),
        ("", ""),
    ],
)
def test_constraints_have_one_canonical_form(text, canonical):
    assert str(parse_constraints(text)) == canonical
    assert parse_constraints(canonical) == parse_constraints(text)


@pytest.mark.parametrize("text", ["mem", "=1", "ram=1G", "mem=1G mem=2G", "mem=-1", "cores=1.5"])
def test_bad_constraints_are_refused(text):
    with pytest.raises(Invalid):
        parse_constraints(text)


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("90s", 90), ("1h30m", 5400), ("250ms", 0.25), ("1.5m", 90)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["ubuntu@24.04", "Ubuntu@24.04/stable", " ubuntu@24.04 "])
def test_bases(text):
    assert parse_base(text) == Base("ubuntu", "24.04")


@pytest.mark.parametrize(
    ("text", "shown"), [("80", "80/tcp"), ("1-9/UDP", "1-9/udp"), ("icmp",) * 2]
)
def test_ports(text, shown):
    assert str(parse_port_range(text)) == shown


@pytest.mark.parametrize("name", ["", "Db", "db-1", "db_a", "1db", "db\n", "a" * 200])
def test_what_juju_refuses_is_no_application_name(name):
    with pytest.raises(Invalid):
        check_application(name)


def test_names_sort_by_their_numbers():
    assert sorted(["db/10", "db/9", "a/1"], key=natural_order) == ["a/1", "db/9", "db/10"]


@pytest.mark.parametrize(
    "parse",
    [
        check_application,
        check_machine,
        check_unit,
        parse_base,
        parse_constraints,
        parse_duration,
        parse_end,
        parse_port_range,
        lambda text: parse_placement(text, print),
    ],
)
@given(text=st.text() | st.text("0123456789.-/:=@ mMGhs²٣lxd"))
@pytest.mark.slow
def test_any_text_is_read_or_refused_in_one_printable_line(parse, text):
    try:
        parse(text)
    except Invalid as error:
        assert str(error).isprintable()


def test_quoted_text_is_short_and_cannot_move_the_cursor():
    assert quoted("a\n\x1b[2Jb") == r'"a\n\x1b[2Jb"'
    assert quoted("x" * 500, limit=3) == '"xxx…"'


@pytest.mark.parametrize("state", ["pending", "error", "down", "allocating", "executing"])
def test_nothing_waits_or_fails_without_a_reason(state):
    with pytest.raises(ValueError, match="needs its reason"):
        Status(state, " ", 0)


def test_a_long_message_keeps_both_its_ends():
    message = clipped("start " + "x" * 100_000 + " cause")
    assert len(message) <= MAX_MESSAGE_LENGTH
    assert message.startswith("start ") and message.endswith(" cause")
