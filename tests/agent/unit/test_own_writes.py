"""What a hook costs the real agent in requests, and how its writes reach its next hook."""

import threading
from dataclasses import replace

import pytest

from grigri.agent.unit.journal import Journal
from grigri.domain.errors import Unavailable
from grigri.wire.agent import ReportUnits, Watch
from grigri.wire.hooks import CommitHook, ReadBags, SetStatus
from tests.agent.views import relation
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

# Each write to its peers makes the leader's next hook due.
COUNTING = """
case $hook in config-changed | ring-relation-changed)
    count=$(relation-get -r 1 --app count app); echo ${count:=0} >> ../counts
    [ $count -ge $(config-get until) ] || relation-set -r 1 --app count=$((count + 1))
esac
"""


@pytest.fixture
def counter(machine):
    machine.bags[1, "app"] = {}
    machine.deploy(
        "app/0", COUNTING, relations={1: relation(1, "ring", "peer")}, config={"until": 0}
    )
    machine.settled("app/0")
    (machine.layout.unit("app/0").home / "counts").write_text("")
    machine.requests.clear()
    return machine


def counts(machine):
    return list(map(int, (machine.layout.unit("app/0").home / "counts").read_text().split()))


def test_a_unit_reads_its_own_writes_without_asking(counter):
    counter.update_unit("app/0", config={"until": 10})
    counter.settled("app/0")
    assert counts(counter) == list(range(11))
    assert (len(counter.sent(CommitHook)), counter.sent(ReadBags)) == (10, [])


def test_the_next_hook_runs_ahead_of_the_view_by_one_commit_and_no_more(counter, monkeypatch):
    carry_out, released = counter._carry_out, threading.Event()

    def without_views_after_a_commit(request):
        reply = carry_out(request)
        if isinstance(request, Watch) and counter.sent(CommitHook):
            counter.changed.wait_for(released.is_set)
        return reply

    monkeypatch.setattr(counter, "_carry_out", without_views_after_a_commit)
    counter.update()  # ends the poll that began before
    counter.settled("app/0")
    counter.update_unit("app/0", config={"until": 5})
    eventually(lambda: len(counter.sent(CommitHook)) == 2 and counter.sent(ReportUnits)[-1].records)
    assert counts(counter) == [0, 1]
    assert counter.progress["app/0"].state == "executing"
    released.set()
    counter.update()
    counter.settled("app/0")
    assert counts(counter) == list(range(6))


def test_a_unit_that_takes_the_lead_in_a_hook_reads_the_last_leaders_data(machine):
    script = """
    [ "$(config-get word)" ] && touch ../began && until [ $(is-leader) = True ]; do sleep 0.05; done
    relation-get -r 1 --app password app > ../read
    """
    machine.bags[1, "app"], home = {}, machine.layout.unit("app/0").home
    machine.deploy("app/0", script, relations={1: relation(1, "ring", "peer")}, leader=False)
    machine.settled("app/0")
    machine.update_unit("app/0", config={"word": "new"})
    eventually((home / "began").exists)
    with machine.changed:  # No view brings this, so no later hook hides what this one read.
        machine.bags[1, "app"] = {"password": "chosen"}
        leading = replace(machine.view.units["app/0"], leader=True)
        machine.view = replace(machine.view, units={"app/0": leading})
    machine.settled("app/0")
    assert (home / "read").read_text() == "chosen\n"


def test_an_idle_unit_does_not_report_news_of_another(machine):
    machine.deploy("app/0")
    machine.deploy("other/0")
    machine.settled("app/0"), machine.settled("other/0")
    with machine.changed:
        machine.requests.clear()
        machine.update_unit("app/0", config={"a": 1})
        view = machine.view
        machine.other_view = replace(view, whole=False, units={"app/0": view.units["app/0"]})
    machine.settled("app/0")
    assert {unit for report in machine.sent(ReportUnits) for unit in report.units} == {"app/0"}


def test_a_unit_whose_hooks_never_end_lets_another_run(counter):
    counter.update_unit("app/0", config={"until": 10**6})
    eventually(lambda: counts(counter))
    counter.deploy("other/0")
    eventually(lambda: "other/0" in counter.progress and counter.progress["other/0"].started)
    counter.update_unit("app/0", config={"until": 0})
    counter.settled("app/0")


def test_a_hook_is_on_record_as_done_while_the_next_waits_for_the_controller(machine):
    machine.deploy("app/0", relations={1: relation(1, "ring", "peer", members={"app/1": 1})})
    machine.settled("app/0")
    machine.refusals[SetStatus] = Unavailable("away")  # which `stop` begins with
    machine.update_unit("app/0", life="dying")
    eventually(lambda: machine.sent(SetStatus))
    record = Journal(machine.layout.unit("app/0").journal).record
    assert machine.hooks("app/0")[-1] == "ring-relation-departed"
    assert (record.running, dict(record.seen.relations[1].members)) == (None, {})
