from collections import Counter
from dataclasses import replace
from itertools import permutations

from hypothesis import given
from hypothesis import strategies as st

from grigri.cli.chaos.generator import Application, Shape, generate, shape_of
from grigri.cli.chaos.steps import (
    LATE_DATA,
    STEP_KINDS,
    MoveLeader,
    Relate,
    ScaleDown,
    ScaleUp,
)
from grigri.domain.charm import Endpoint
from grigri.domain.relations import End
from grigri.wire.snapshot import ReadSnapshot
from tests.support.two_models import relate_db_to_web
from tests.support.world import DB, PLAIN

NAMES = ("a", "b", "c", "d")
seeds = st.integers(0, 10**9)


def relation(first, second):
    ends = (first, Endpoint(second, "requirer", "i")), (second, Endpoint(first, "provider", "i"))
    return tuple(End(*each) for each in ends)


@st.composite
def shapes(draw):
    names = sorted(draw(st.sets(st.sampled_from(NAMES), min_size=1)))
    flags = st.tuples(st.integers(1, 3), st.booleans(), st.booleans(), st.booleans())
    pairs = [pair for pair in permutations(NAMES, 2) if set(pair) & set(names)]
    return Shape(
        tuple(Application(name, *draw(flags)) for name in names),
        tuple(
            relation(*pair)
            for pair in draw(st.lists(st.sampled_from(pairs), max_size=4, unique=True))
        ),
    )


STACK = Shape((Application("a", 2), Application("b", 1)), (relation("a", "b"), relation("a", "c")))


def kinds(steps):
    return Counter((step.kind, step.application, step.fault and step.fault.kind) for step in steps)


def test_the_shape_is_that_of_the_named_applications(world):
    relate_db_to_web(world, DB)
    world.deploy(PLAIN, num_units=0)
    model = world.call(ReadSnapshot())
    assert "plain" not in {each.name for each in shape_of(model).applications}
    shape = shape_of(model, ["db"])
    assert [each.name for each in shape.applications] == ["db"]
    assert shape.relations == tuple(each.ends for each in model.relations if each.type != "peer")


@given(shapes(), seeds, st.integers(1, 200))
def test_a_seed_gives_the_same_steps_and_more_rounds_only_add_some(shape, seed, rounds):
    steps = generate(shape, seed, rounds)
    assert len(steps) == rounds
    assert generate(shape, seed, rounds + 50)[:rounds] == steps


def test_seeds_differ_in_order_and_not_in_what_they_cover():
    first, second = generate(STACK, 1), generate(STACK, 2)
    assert first != second
    assert kinds(first) == kinds(second)
    assert {step.kind for step in first if step.application == "a"} == set(STEP_KINDS)


@given(shapes(), seeds)
def test_every_fault_meets_each_new_unit_and_each_relation(shape, seed):
    steps = generate(shape, seed)
    for each in shape.applications:
        own = [s for s in steps if isinstance(s, ScaleUp) and s.application == each.name]
        faults = {step.fault.kind for step in own if step.fault}
        assert each.subordinate or faults >= {"repeat-hook", "kill-hook", "shuffle-hooks"}
        for ends in shape.relations_of(each.name):
            [other] = {end.application for end in ends} - {each.name}
            assert Relate(each.name, LATE_DATA, (other,), relations=(ends,)) in steps
    for ends in shape.relations:
        faults = {s.fault.kind for s in steps if s.fault and getattr(s, "relations", 0) == (ends,)}
        assert len(faults) == 4


@given(shapes(), seeds)
def test_each_pair_of_relations_is_made_in_both_orders(shape, seed):
    orders = [step.relations for step in generate(shape, seed) if isinstance(step, Relate)]
    for each in shape.applications:
        for a, b in permutations(shape.relations_of(each.name), 2):
            assert any(a in order and b in order[order.index(a) :] for order in orders)


@given(shapes(), seeds)
def test_no_step_asks_what_an_application_cannot_give(shape, seed):
    applications = {each.name: each for each in shape.applications}
    for step in generate(shape, seed, 150):
        each = applications[step.application]
        if isinstance(step, MoveLeader | ScaleDown):
            assert each.units > 1
        if isinstance(step, ScaleDown):
            assert not each.has_storage
        if isinstance(step, ScaleUp | ScaleDown) or getattr(step, "adds_unit", False):
            assert not each.subordinate


@given(shapes(), seeds)
def test_an_application_first_gains_a_unit_with_no_fault(shape, seed):
    grown = set()
    for step in generate(shape, seed):
        grows = isinstance(step, ScaleUp) or getattr(step, "adds_unit", False)
        if grows and step.application not in grown:
            assert step == ScaleUp(step.application, leads=True)
            grown.add(step.application)


def test_skipped_kinds_of_step_and_fault_are_left_out():
    steps = generate(STACK, 1, 100, ["scale-up", "kill-hook"])
    assert not any(kind == "scale-up" or fault == "kill-hook" for kind, _, fault in kinds(steps))
    assert not any(step.adds_unit for step in steps if isinstance(step, Relate))
    assert generate(STACK, 1, 100, STEP_KINDS) == []


def test_a_step_says_what_it_does():
    step = Relate("a", relations=STACK.relations).with_late_data("a")
    assert str(replace(step, adds_unit=True)) == (
        "remove and make again a:b b:a, then a:c c:a, with a new unit of a, "
        "while the relation data of b and c is late"
    )
