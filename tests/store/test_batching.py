"""A batch's cache and held-back writes change nothing but the number of statements."""

import random
from contextlib import suppress

import pytest

from grigri.store.batching.batch import Batch
from grigri.store.filters import Above
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Mark, Unit, UnitState
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter, Space
from grigri.store.tables import columns, table_info
from grigri.wire.machines import AddMachines
from tests.support.world import PLAIN

MACHINES = ["0", "1", "2"]
UNITS = [f"plain/{number}" for number in range(6)]


class TakenBack(Exception):
    pass


@pytest.fixture
def deployed(world):
    world.call(AddMachines(count=3))
    world.deploy(PLAIN, num_units=6, to=MACHINES * 2)
    return world


def one_step(model, chance):
    unit, machine = chance.choice(UNITS), chance.choice(MACHINES)
    units, number = chance.sample([*UNITS, "plain/9"], 2), chance.randrange(3)

    def mark():
        if model.exists(Unit, name=unit):
            model.put(Mark(unit, "secret", str(number), chance.randrange(3)))

    def keep_state():
        if model.exists(Unit, name=unit):
            model.put(UnitState(unit, {"n": str(number)}))

    def direct_sql():
        table = table_info(Unit).table
        model.session.connection.execute(table.update().values(sequence=table.c.sequence + 1))

    steps = [
        lambda: model.get(Unit, unit),
        lambda: model.get(Machine, machine),
        lambda: model.get(UnitState, unit),
        lambda: model.get(Space, machine),
        lambda: model.find(Unit, machine=machine),
        lambda: model.find(Unit, machine=machine, principal=None, settled=[0, number]),
        lambda: model.find(Unit, columns(Unit).sequence > number),
        lambda: model.find(Mark, unit=units),
        lambda: model.find(Mark, unit=unit, changed=Above(number)),
        lambda: model.pluck(Unit, lambda u: u.settled, machine=machine, sequence=Above(number)),
        lambda: model.pluck(Unit, lambda u: u.settled, created=Above(0)),
        lambda: model.pluck(Unit, lambda u: (u.sequence, u.due), machine=machine),
        lambda: model.pluck(Mark, lambda m: m.changed, kind="secret"),
        lambda: model.count(Mark, changed=number),
        lambda: model.next_number(machine),
        lambda: model.update_where(Unit, {"sequence": number}, name=units),
        lambda: model.update_where(Unit, {"settled": number}, name=unit),
        lambda: model.update_where(Unit, {"machine": machine}, name=unit),
        lambda: model.update_where(Unit, {"sequence": number}, machine=machine),
        lambda: model.update_where(Space, {"id": 7}, name=machine),
        lambda: model.get(Space, machine) or model.insert(Space(machine, number)),
        lambda: model.delete_where(Space, name=machine),
        lambda: model.delete_where(Unit, name=unit, sequence=2, settled=2),
        lambda: model.wake_unit(unit),
        mark,
        keep_state,
        direct_sql,
    ]
    found = chance.choice(steps)()
    return sorted(map(repr, found)) if isinstance(found, list) else found


def all_that_is_seen(world, seed, batch):
    chance, seen = random.Random(seed), []
    with suppress(TakenBack), world.database.write() as session:
        session.batch = batch
        for _ in range(20):
            model = ModelTransaction(session, world.uuid)
            seen += [model.revision, *(one_step(model, chance) for _ in range(6))]
            session.finish()
        session.flush()
        session.batch = None
        for kind in (Unit, UnitState, Mark, Space, Counter):
            seen.append(sorted(map(repr, model.find(kind))))
        raise TakenBack
    return seen


def test_requests_in_a_batch_see_and_store_what_they_would_without_one(deployed):
    for seed in range(25):
        batched = all_that_is_seen(deployed, seed, Batch([MACHINES, UNITS[:3]]))
        assert batched == all_that_is_seen(deployed, seed, None), seed


def test_sets_of_rows_and_of_values_keep_any_text(deployed):
    awkward = ["", "NULL", '"', "'", "\\", "{a,b}", "\n", "%s", "\U0001f600"]
    spaces = [Space(f"{text}{n or ''}", n, (text,)) for text in awkward for n in range(5)]
    names = [each.name for each in spaces]
    with deployed.engine.model(deployed.uuid, writes=True) as model:
        model.insert_all(spaces)
        model.session.batch = Batch([])
        spaces = {model.update(each, id=2**40 + each.id, subnets=("\0",)) for each in spaces}
    with deployed.engine.model(deployed.uuid) as model:
        assert set(model.find(Space, name=names)) == spaces
        assert set(model.find(Space, id=[2**40 + n for n in range(20)])) == spaces
        assert len(model.find(Space, columns(Space).id > 2**40, name=awkward + names[:5])) == 4


def test_a_value_that_only_the_database_takes_for_equal_finds_its_row(deployed):
    with deployed.engine.model(deployed.uuid, writes=True) as model:
        model.session.batch = Batch([])
        model.insert(Space("a\0", 7))
        assert model.pluck(Space, lambda s: s.id, name="a\0") == [7]


def test_text_with_a_nul_is_read_back_as_it_is_stored(deployed):
    with deployed.engine.model(deployed.uuid, writes=True) as model:
        model.session.batch = Batch([])
        assert model.find(Space, id=7) == []
        model.insert(Space("a\0", 7))
        assert model.find(Space, id=7) == [Space("a\ufffd", 7)]
        model.update_where(Space, {"subnets": ("10.0.0.0/8",)}, name="a\0")
        assert model.find(Space, id=7) == [Space("a\ufffd", 7, ("10.0.0.0/8",))]
        model.update(model.one(Machine, "0"), boot="b\0")
        assert model.one(Machine, "0").boot == "b\ufffd"


def test_a_request_about_the_only_unit_named_reads_no_other_units_state(deployed):
    with deployed.engine.model(deployed.uuid, writes=True) as model:
        model.insert_all([UnitState(unit, {"may be": "large"}) for unit in UNITS])
    with deployed.engine.model(deployed.uuid) as model:
        model.session.batch = Batch([MACHINES, UNITS[:1]])
        model.find(Unit, machine="1")
        before = model.session.query_stats.rows
        model.one(UnitState, UNITS[0])
        assert model.session.query_stats.rows == before + 1


def test_updates_of_the_same_fields_share_a_statement_in_whatever_order_they_came(deployed):
    with deployed.engine.model(deployed.uuid, writes=True) as model:
        model.session.batch = Batch([])
        before = model.session.query_stats.statements
        model.update_where(Unit, {"sequence": 1, "settled": 1}, name=UNITS[0])
        model.update_where(Unit, {"settled": 2, "sequence": 2}, name=UNITS[1])
        model.session.flush()
        assert model.session.query_stats.statements == before + 1
