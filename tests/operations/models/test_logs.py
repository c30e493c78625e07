from unittest.mock import Mock

import pytest

from grigri.clouds.protocol import PermanentFailure
from grigri.domain.status import MAX_MESSAGE_LENGTH, HookRun
from grigri.wire.agent import SendLogs
from grigri.wire.machines import AddMachines
from grigri.wire.models import AddModel, SetModelConfig
from grigri.wire.status import LogRecord, ReadLog
from tests.support.world import PLAIN


@pytest.fixture
def logged(world):
    world.call(SetModelConfig({"logging-config": "grigri=ERROR"}))
    world.deploy(PLAIN)
    world.settle()
    records = [
        LogRecord(1, "unit-plain-0", "DEBUG", "unit.plain/0.juju-log", "a"),
        LogRecord(2, "unit-plain-0", "ERROR", "unit.plain/0.install", "b", HookRun("start", 1.5)),
        LogRecord(3, "unit-other-0", "INFO", "unity", "c"),
    ]
    world.agent("0").call(SendLogs(records))
    return world


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "abc"),
        ({"last": 2}, "bc"),
        ({"last": 0}, ""),
        ({"only_hooks": True, "last": 1}, "b"),
        ({"after": 2}, "c"),
        ({"level": "INFO"}, "bc"),
        ({"include": ("unit-*",)}, "ab"),
        ({"include": ("unit-_lain-0",)}, ""),
        ({"exclude": ("machine-0",), "last": 1}, "b"),
        ({"text": "PLAIN/0.install B"}, "b"),
        ({"text": "machine-0"}, "c"),
        ({"text": "unit.plain-0"}, ""),
        ({"text": "%"}, ""),
        ({"text": "(\\ \0["}, ""),
        ({"text": "juju-log", "last": 1}, "a"),
        ({"include_modules": ("unit",)}, "ab"),
        ({"exclude_modules": ("unit.plain/0.install",)}, "ac"),
    ],
)
def test_the_log_is_filtered(logged, options, expected):
    page = logged.call(ReadLog(**options))
    assert ("".join(record.message for record in page.records), page.cursor) == (expected, 3)


def test_a_hook_run_is_kept_with_its_record_and_within_bounds(logged):
    run = HookRun("h" * 1000, failure="x" * 20_000)
    logged.agent("0").call(SendLogs([LogRecord(4, "unit-plain-0", "ERROR", "m", "d", run)]))
    first, second = (each.hook for each in logged.call(ReadLog(only_hooks=True)).records)
    assert first == HookRun("start", 1.5)
    assert len(second.name) == 256 and 0 < len(second.failure) <= MAX_MESSAGE_LENGTH


def lines(world, model="default", **options):
    records = world.call(ReadLog(**options), model=model).records
    return [f"{each.entity} {each.level} {each.message}" for each in records]


def test_the_controller_tells_a_model_of_its_own_machines_and_leaders(world):
    world.call(AddModel("other"))
    world.deploy(PLAIN)
    world.settle()
    own = lines(world, include=("controller-0",))
    assert "controller-0 INFO machine 0: pending: launching" in own
    assert own[-2:] == [
        "controller-0 INFO machine 0: started",
        "controller-0 INFO plain/0 is elected the leader of plain",
    ]
    assert lines(world, exclude=("controller-*",))[0].startswith("machine-0 INFO booting: ")
    assert lines(world, "other") == []


def test_a_failed_launch_is_an_error(world):
    world.cloud.launch = Mock(side_effect=PermanentFailure("no quota"))
    world.call(AddMachines())
    world.run_jobs()
    assert lines(world, level="ERROR") == ["controller-0 ERROR machine 0: error: no quota"]
