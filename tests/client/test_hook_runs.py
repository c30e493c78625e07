import threading
from types import SimpleNamespace

import pytest

from grigri.agent.api.outbox import Outbox
from grigri.agent.logs import AgentLog
from grigri.client.hook_runs import HookFeed
from grigri.domain.errors import Conflict, Unavailable
from grigri.domain.status import HookRun
from grigri.operations.models.restoring import Replaced, start_history
from grigri.wire.agent import MAX_LOG_BATCH, SendLogs
from grigri.wire.models import SetControllerConfig
from grigri.wire.status import LogRecord, ReadLog
from tests.support.world import PLAIN


@pytest.fixture(autouse=True)
def deployed(world):
    world.deploy(PLAIN)
    world.settle()


def run(number):
    return LogRecord(number, "unit-plain-0", "INFO", "m", "ran", HookRun(f"hook-{number}"))


def send(world, *records):
    world.agent("0").call(SendLogs(list(records)))


def times(events):
    return [event.time for event in events]


def test_a_feed_starts_where_it_was_made_and_shows_a_resent_run_once(world):
    send(world, run(1))
    feed = HookFeed(world, ["plain"])
    send(world, run(2), run(3))
    assert [(each.unit, each.run.name) for each in feed.read()] == [
        ("plain/0", "hook-2"),
        ("plain/0", "hook-3"),
    ]
    send(world, run(2), run(3), run(4))
    assert (times(feed.read()), feed.read()) == ([4], [])
    assert HookFeed(world, ["plain/1", "plainer"], None).read() == []


def test_a_feed_goes_on_after_an_outage_and_in_a_new_history(world):
    outages = []

    def call(request):
        if outages:
            raise outages.pop()
        return world.call(request)

    batches = HookFeed(SimpleNamespace(call=call)).follow()
    send(world, run(1))
    assert times(next(batches)) == [1]
    with world.engine.model(world.uuid, writes=True) as model:
        start_history(model, Replaced(model.revision))
    outages += [Unavailable("gone"), Conflict("stopped")]
    send(world, run(2))
    assert times(next(batches)) == [2]


def test_a_flood_of_log_lines_hides_no_run(world):
    line = LogRecord(0, "unit-plain-0", "INFO", "m", "noise")
    world.call(SetControllerConfig({"agent-log-rate": 10}))
    send(world, *[line] * (MAX_LOG_BATCH - 1), run(1))
    assert "agent-log-rate" in world.call(ReadLog(last=1)).records[0].message
    assert times(HookFeed(world, last=None).read()) == [1]


def test_logging_config_keeps_a_run_out_of_the_log_and_not_out_of_the_feed(world, tmp_path):
    log = AgentLog(tmp_path, lambda record: send(world, record))
    log.logging_config = "<root>=WARNING"
    log.write("unit-plain-0", "INFO", "grigri.agent", "ran it", HookRun("start"))
    assert world.call(ReadLog(include=("unit-*",))).records == []
    assert [each.run.name for each in HookFeed(world, last=None).read()] == ["start"]


def test_an_outbox_that_overflows_spares_the_runs():
    sent = []
    outbox = Outbox(SimpleNamespace(call=lambda batch: sent.extend(batch.records)), "machine-0")
    for number in range(400):
        outbox.log(run(number))
        outbox.log(LogRecord(number, "unit-plain-0", "INFO", "m", "x" * 8000))
    threading.Thread(target=outbox.run, daemon=True).start()
    outbox.flush(60)
    assert "dropped" in sent[-1].message
    assert [each.time for each in sent if each.hook] == list(range(400))
