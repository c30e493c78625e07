import itertools
from types import SimpleNamespace

import pytest

from grigri import retry


@pytest.fixture
def clock(monkeypatch):
    slept = []
    fake = SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    monkeypatch.setattr(retry, "time", fake)
    return fake.monotonic


def test_backoff_grows_to_its_limit_and_stays_there():
    assert [retry.backoff(n, 5, 300) for n in (1, 2, 6, 7, 10**9)] == [5, 10, 160, 300, 300]
    assert [retry.backoff(n, 1, 300, factor=3) for n in (1, 2, 3)] == [1, 3, 9]


def test_jitter_takes_off_at_most_half():
    for delay, whole in zip(retry.delays(1, 4), (1, 2, 4, 4), strict=False):
        assert whole / 2 <= delay <= whole


def test_polling_looks_at_once_and_last_at_the_deadline(clock):
    assert [clock() for _ in retry.polling(10, 1, longest=4)] == [0, 1, 3, 7, 10]


@pytest.mark.parametrize("timeout", [0, -1])
def test_polling_with_no_time_left_still_looks_once(clock, timeout):
    assert [clock() for _ in retry.polling(timeout, 1)] == [0]


def test_the_interval_is_steady_without_a_longest(clock):
    assert [clock() for _ in itertools.islice(retry.polling(60, 2), 3)] == [0, 2, 4]
