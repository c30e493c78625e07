from types import SimpleNamespace

import pytest

from grigri.cli.chaos.check import Check
from grigri.cli.chaos.verdict import stale_message, stale_relation, status_difference
from grigri.domain.status import StatusInfo, worst
from grigri.wire.snapshot import UnitStatus


def model(*statuses, own=None):
    """Of one application, whose units have these statuses, each written as "state: message"."""
    infos = [StatusInfo(*each.partition(": ")[::2], 0) for each in statuses]
    units = {
        f"web/{number}": UnitStatus(f"web/{number}", "web", "alive", info, info, "0")
        for number, info in enumerate(infos)
    }
    status = StatusInfo(own, "", 0) if own else worst(infos)
    return SimpleNamespace(units=units, applications={"web": SimpleNamespace(status=status)})


@pytest.mark.parametrize(
    ("before", "now", "summary"),
    [
        (model("active: 2 peers"), model("active: 1 peer"), None),
        (model("active", "waiting"), model("waiting", "active"), None),
        (model("active", "waiting"), model("active", "waiting", "waiting"), None),
        (model("blocked"), model("blocked"), None),
        (
            model("active", "active"),
            model("active", "blocked: no key"),
            'web/1 is blocked ("no key"), and web had 2 active',
        ),
        (
            model("active", "waiting"),
            model("waiting", "waiting"),
            "web/0 is waiting, and web had 1 active, 1 waiting",
        ),
        (model("active"), model("active", "waiting"), "web/1 is waiting, and web had 1 active"),
        (model("active"), model("active", own="blocked"), "web is blocked, and was active"),
    ],
)
def test_states_are_compared_by_application_and_messages_are_not(before, now, summary):
    finding = status_difference(before, now)
    assert (finding and finding.summary) == summary


@pytest.mark.parametrize(
    ("old", "new", "is_stale"),
    [
        ("active", "blocked: needs a database", True),
        ("active", "waiting", True),
        ("active: using 10.0.0.7", "active: standalone", True),
        ("active: connected to db", "active", True),
        ("blocked", "blocked", False),
        ("waiting", "blocked", False),
        ("active", "unknown", False),
        ("active: no db", "active: no db", False),
        ("active: leader of 1", "active: follower", False),
        ("active: on 10.0.0.71, with mongodb", "active", False),
    ],
)
def test_a_unit_that_lost_a_relation_must_be_like_one_that_never_had_it(old, new, is_stale):
    finding = stale_relation(model("active"), model(old, new), "web/1", {"db", "10.0.0.7", "1"})
    assert bool(finding) == is_stale


@pytest.mark.parametrize(
    ("apart", "again", "is_stale"),
    [
        (("cached", "uncached"), ("cached", "cached"), True),
        (("uncached", "uncached"), ("cached", "cached"), False),
        (("cached", "cached"), ("cached", "cached"), False),
        (("cached", "replica"), ("cached", "replica"), False),
        (("cached", "ready"), ("ready", "ready"), False),
    ],
)
def test_a_message_that_comes_with_a_relation_must_go_with_it(apart, again, is_stale):
    later = (model(*(f"active: {each}" for each in messages)) for messages in (apart, again))
    assert bool(stale_message(model("active: cached"), *later, "web/1")) == is_stale


def test_a_new_unit_may_stand_by_as_others_did():
    standing_by = model("active", "waiting")
    assert stale_relation(standing_by, standing_by, "web/1", ()) is None


@pytest.mark.parametrize(
    ("command", "summary", "output"),
    [
        ('echo "$JUJU_MODEL"; echo no >&2; exit 4', "exited with status 4", "c:admin/m\nno"),
        ("kill -9 $$", "was killed by signal 9", ""),
    ],
)
def test_a_check_that_fails_gives_its_end_and_its_output(command, summary, output):
    finding = Check(command, "c:admin/m", 60).run()
    assert (finding.summary, finding.output) == (f"the check {summary}", output)


def test_a_check_passes_or_is_killed_at_its_timeout():
    assert Check("true", "m", 60).run() is None
    assert Check("sleep 600", "m", 0.01).run().summary == "the check did not end within 0.01s"


def test_a_check_names_only_whole_units():
    check = Check("grigri exec -u web/12,my-db/1 true", "m", 1)
    assert list(map(check.names, ["web/12", "web/1", "db/1"])) == [True, False, False]
