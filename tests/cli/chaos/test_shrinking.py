from hypothesis import given
from hypothesis import strategies as st

from grigri.cli.chaos.shrinking import Failure, shrink
from grigri.cli.chaos.steps import LATE_DATA, Fire, Reboot, Relate, ScaleUp
from grigri.cli.chaos.verdict import Finding
from grigri.domain.charm import Endpoint
from grigri.domain.faults import Fault
from grigri.domain.relations import End

BUG = Finding("status-differs", "", "web")
STEPS = tuple(Fire("web", pick=number) for number in range(30))


def relation(name):
    return End("web", Endpoint(name, "requirer", "i")), End(name, Endpoint("s", "provider", "i"))


def shrunk(steps, fails, finding=BUG):
    """`fails` tells whether the last of some steps does. Returns the result and the replays."""
    replays = []

    def replay(steps):
        replays.append(steps)
        beginnings = (steps[:count] for count in range(1, len(steps) + 1))
        return next((Failure(finding, each) for each in beginnings if fails(each)), None)

    best = shrink(Failure(finding, steps), replay)
    return best and best.steps, replays


def test_a_bug_of_one_step_takes_one_replay():
    assert shrunk(STEPS, lambda steps: steps[-1] == STEPS[-1]) == (STEPS[-1:], [STEPS[-1:]])


@given(st.sets(st.sampled_from(STEPS[:-1]), max_size=3))
def test_exactly_the_steps_that_a_bug_needs_are_left(earlier):
    needed = {*earlier, STEPS[-1]}
    best, replays = shrunk(STEPS, lambda steps: needed <= set(steps))
    assert best == tuple(step for step in STEPS if step in needed)
    assert len(set(replays)) == len(replays) < 60


def test_a_step_loses_what_the_bug_does_not_need():
    db, cache, queue = map(relation, ["db", "cache", "queue"])
    step = Relate("web", Fault("kill-hook"), ("web",), relations=(db, cache, queue), adds_unit=True)
    best, _ = shrunk((step,), lambda steps: cache in steps[-1].relations)
    assert best == (Relate("web", relations=(cache,)),)


def test_a_race_for_relation_data_is_replayed_with_late_data_for_certain():
    finding = Finding("hook-failed", "", "web", "db-relation-joined")
    best, _ = shrunk((*STEPS, ScaleUp("db", leads=True)), lambda _: True, finding)
    assert best == (ScaleUp("db", LATE_DATA, ("db",)),)


def test_a_shuffle_that_needs_the_steps_before_it_is_tried_alone_with_other_seeds():
    def shuffled(seed):
        return ScaleUp("web", Fault("shuffle-hooks", seed=seed), ("web",))

    found = (*STEPS, shuffled(99))
    best, _ = shrunk(found, lambda steps: steps in (found, (shuffled(2),)))
    assert best == (shuffled(2),)


def test_another_bug_is_not_taken_for_the_one_that_was_found():
    def replay(steps):
        return Failure(BUG if Reboot("db") in steps else Finding("hook-failed", "", "db"), steps)

    best = shrink(Failure(BUG, (Reboot("db"), *STEPS)), replay)
    assert best.steps == (Reboot("db"), STEPS[-1])


def test_a_failure_that_never_comes_again_is_not_shrunk():
    assert shrunk(STEPS, lambda _: False) == (None, [STEPS[-1:], STEPS])
