"""An agent that floods the controller is held back only while another model is in use."""

import asyncio

import pytest

from grigri.controller.api.throttling import BURST, BYTES_IN_A_WRITE, IN_USE_SECONDS, RATE, Throttle


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def throttle(clock):
    return Throttle(clock)


def flood(throttle, machine="0", writes=2 * BURST, size=0):
    return [throttle.must_throttle("loud", machine, size) for _ in range(writes)]


def test_a_model_that_has_the_controller_to_itself_is_never_throttled(throttle):
    throttle.note_use("loud")
    assert not any(flood(throttle))


def test_beside_another_model_only_the_agent_that_has_spent_its_allowance_is_throttled(throttle):
    throttle.note_use("quiet")
    throttled = flood(throttle)
    assert not any(throttled[: BURST - 1]) and all(throttled[BURST + 1 :])
    assert not any(flood(throttle, "1", writes=BURST - 1))


def test_a_large_request_counts_as_several(throttle):
    throttle.note_use("quiet")
    assert flood(throttle, writes=3, size=BYTES_IN_A_WRITE * BURST * 2 // 5) == [False, False, True]


def test_throttling_ends_when_the_other_model_falls_quiet_or_the_agent_does(throttle, clock):
    throttle.note_use("quiet")
    assert flood(throttle)[-1]
    clock.now += IN_USE_SECONDS
    assert not any(flood(throttle))
    clock.now += 2 * BURST / RATE
    throttle.note_use("quiet")
    assert not any(flood(throttle, writes=BURST - 1))


def test_throttled_writes_go_one_at_a_time_and_a_failure_frees_the_turn(throttle, monkeypatch):
    monkeypatch.setattr("grigri.controller.api.throttling._LONGEST_QUEUEING", 600)
    steps = []

    async def write(number):
        async with throttle.turn("loud"):
            steps.append(number)
            await asyncio.sleep(0)
            steps.append(number)
            raise ValueError(number)

    async def run():
        await asyncio.gather(*map(write, range(3)), return_exceptions=True)

    asyncio.run(run())
    assert steps == [0, 0, 1, 1, 2, 2]
