"""Annotations, and a store from before they had a table."""

import pytest

from grigri.domain.errors import Invalid, NotFound
from grigri.store import migrations, snapshots
from grigri.store.records.annotations import Annotations
from grigri.wire.annotations import GetAnnotations, SetAnnotations
from grigri.wire.applications import RemoveUnits
from tests.support.old_stores import downgrade
from tests.support.world import DB


def test_annotations_go_with_their_unit(world):
    world.deploy(DB)
    world.call(SetAnnotations("unit", {"a": "1"}, "db/0"))
    world.call(RemoveUnits(("db/0",)))
    world.settle()
    with pytest.raises(NotFound):
        world.call(GetAnnotations("unit", "db/0"))
    with world.engine.model(world.uuid) as model:
        assert model.find(Annotations) == []


def test_annotations_past_the_limit_change_nothing(world):
    world.call(SetAnnotations("model", {"a": "x" * 40_000}))
    with pytest.raises(Invalid, match="past the limit"):
        world.call(SetAnnotations("model", {"b": "x" * 40_000}))
    assert world.call(GetAnnotations("model")).keys() == {"a"}


@pytest.mark.parametrize("is_backup", [False, True])
@pytest.mark.slow
def test_a_store_of_the_first_format_is_migrated(world, is_backup):
    world.deploy(DB)
    downgrade(world.database, "0001")
    if is_backup:
        with migrations.changing_schema(world.database) as connection:
            snapshots.load(connection, "0001", list(snapshots.dump(connection)))
    else:
        migrations.migrate(world.database)
    world.call(SetAnnotations("unit", {"a": "1"}, "db/0"))
    assert world.call(GetAnnotations("unit", "db/0")) == {"a": "1"}
