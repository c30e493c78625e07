"""Controller settings, and each bound that they and the model's settings give."""

import pytest

from grigri.domain.controller_config import DEFAULTS, READ_ONLY
from grigri.domain.errors import Invalid
from grigri.domain.status import CharmStatus
from grigri.operations.models.logs import BURST_SECONDS
from grigri.operations.models.pruning import prune
from grigri.operations.models.settings import MAX_USERDATA_BYTES
from grigri.operations.status_history import record_status
from grigri.store.records.logs import AuditEntry, StatusEvent
from grigri.store.records.tasks import Task
from grigri.wire.agent import FinishTask, SendLogs, Watch
from grigri.wire.hooks import HookWrites, ReadState
from grigri.wire.models import GetControllerConfig, SetControllerConfig, SetModelConfig
from grigri.wire.status import LogRecord, ReadLog
from grigri.wire.tasks import Exec
from tests.support.world import PLAIN

OWN = ("grigri.boot", "grigri.leadership", "grigri.provisioner")


@pytest.fixture
def agent(world):
    world.deploy(PLAIN)
    world.settle()
    return world.agent("0")


def log(agent, messages):
    agent.call(SendLogs([LogRecord(1, "machine-0", "INFO", "m", text) for text in messages]))


def messages(world):
    return [record.message for record in world.call(ReadLog(exclude_modules=OWN)).records]


def after_pruning(world, kind, field):
    with world.engine.model(world.uuid, writes=True) as model:
        prune(model, "")
        return sorted(getattr(row, field) for row in model.find(kind))


def test_a_setting_is_typed_and_can_be_reset(world):
    world.call(SetControllerConfig({"agent-log-rate": "5", "model-logs-size": "2G"}))
    world.call(SetControllerConfig({}, reset=("model-logs-size",)))
    shown = world.call(GetControllerConfig())
    assert {key: shown[key] for key in DEFAULTS} == DEFAULTS | {"agent-log-rate": 5}
    assert shown.keys() - DEFAULTS.keys() == set(READ_ONLY)


def test_a_key_that_cannot_be_honoured_is_reported_as_not_supported_or_warned_of(world):
    for key, value, words in [
        ("api-port", 1, "cannot be changed"),
        ("identity-url", "x", "is not supported"),
        ("model-log-size", "1M", 'did you mean "model-logs-size"'),
        ("model-logs-size", "lots", "is not a size"),
        ("model-logs-size", "0", "not between 1M and 1T"),
        ("agent-log-rate", 0, "not between 1 and"),
        ("max-charm-state-size", ["1"], "cannot set"),
    ]:
        refusal = world.refusal(SetControllerConfig({"max-charm-size": "1M", key: value}))
        assert key in refusal and words in refusal
    (warning,) = world.call(SetControllerConfig({"mongo-memory-profile": "low"})).warnings
    assert "mongo-memory-profile has no effect" in warning


def test_the_log_keeps_its_newest_lines_within_its_size(world, agent):
    lines = [f"{number:08}" * 1000 for number in range(400)]
    log(agent, lines[:300])
    assert messages(world) == lines[:300]
    world.call(SetControllerConfig({"model-logs-size": "1M"}))
    fitting = 2**20 // 8101
    assert messages(world) == lines[300 - fitting : 300]
    log(agent, lines[300:])
    assert messages(world) == lines[-fitting:]


def test_a_machine_that_logs_too_fast_loses_lines_and_the_log_says_so_once(world, agent):
    world.call(SetControllerConfig({"agent-log-rate": 2}))
    log(agent, ["early"] * 500)
    log(agent, ["lost"] * 500)
    world.now += 3
    log(agent, ["late"] * 500)
    kept = messages(world)
    assert "agent-log-rate" in kept.pop(2 * BURST_SECONDS)
    assert kept == ["early"] * 2 * BURST_SECONDS + ["late"] * 6


def test_state_may_not_grow_past_a_lowered_limit_but_may_shrink(world, agent):
    agent.commit("plain/0", HookWrites(state={"a": "x" * 50, "b": "x" * 50}))
    world.call(SetControllerConfig({"max-charm-state-size": 10}))
    assert world.take_wakeup(agent.caller)
    assert agent.call(Watch()).model.limits.charm_state_bytes == 10
    with pytest.raises(Invalid, match="limit of 10 bytes"):
        agent.commit("plain/0", HookWrites(state={"c": "x"}))
    agent.commit("plain/0", HookWrites(state={"a": None}))
    assert agent.call(ReadState("plain/0")).keys() == {"b"}


def test_the_audit_log_can_be_aged_and_turned_off_but_not_unnoticed(world):
    world.call(SetModelConfig({"extra-info": "old"}))
    world.now += 7200
    world.call(SetControllerConfig({"auditing-enabled": "false", "audit-log-max-age": "1h"}))
    world.call(SetModelConfig({"extra-info": "unrecorded"}))
    assert after_pruning(world, AuditEntry, "request") == ["set-controller-config"]


def test_user_data_may_be_as_large_as_its_own_limit(world):
    largest = "#" * MAX_USERDATA_BYTES
    world.call(SetModelConfig({"cloudinit-userdata": largest}))
    assert "limit" in world.refusal(SetModelConfig({"cloudinit-userdata": f"{largest}#"}))


def test_status_history_is_bounded_by_size_and_by_age(world):
    world.call(SetModelConfig({"max-status-history-size": "1M", "max-status-history-age": "1h"}))
    with world.engine.model(world.uuid, writes=True) as model:
        for number in range(150):
            status = CharmStatus("active", "x" * 8092, world.now + number)
            record_status(model, "plain/0", "workload", status)
    assert after_pruning(world, StatusEvent, "id") == list(range(150 - 128, 150))
    world.now += 3600 + 140
    assert after_pruning(world, StatusEvent, "id") == list(range(140, 150))


def test_task_results_are_bounded_by_size_and_by_age_unless_they_are_awaited(world, agent):
    world.call(SetModelConfig({"max-action-results-size": "1M", "max-action-results-age": "1h"}))
    pending, *ended = (world.call(Exec("true", machines=("0",))).tasks[0].id for _ in range(5))
    for task in ended:
        agent.call(FinishTask(task, "completed", results={"stdout": "x" * 350_000}))
    assert after_pruning(world, Task, "id") == [pending, *ended]
    world.now += 61
    assert after_pruning(world, Task, "id") == [pending, *ended[-2:]]
    world.now += 3600
    assert after_pruning(world, Task, "id") == [pending]
