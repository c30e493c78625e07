import pytest

from grigri.wire.agent import SendLogs
from grigri.wire.status import LogRecord, ReadLog
from tests.support.world import PLAIN


@pytest.fixture
def logged(world):
    world.deploy(PLAIN)
    world.settle()
    records = [
        LogRecord(1, "unit-plain-0", "DEBUG", "unit.plain/0.juju-log", "a"),
        LogRecord(2, "unit-plain-0", "ERROR", "unit.plain/0.install", "b"),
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
        ({"after": 2}, "c"),
        ({"level": "INFO"}, "bc"),
        ({"include": ("unit-*",)}, "ab"),
        ({"include": ("unit-_lain-0",)}, ""),
        ({"exclude": ("machine-0",), "last": 1}, "b"),
        ({"include_modules": ("unit",)}, "ab"),
        ({"exclude_modules": ("unit.plain/0.install",)}, "ac"),
    ],
)
def test_the_log_is_filtered(logged, options, expected):
    page = logged.call(ReadLog(**options))
    assert ("".join(record.message for record in page.records), page.cursor) == (expected, 3)
