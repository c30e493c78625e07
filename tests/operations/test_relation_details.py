from dataclasses import replace

from grigri.domain.charm import Endpoint
from grigri.operations.relations.changes import wake_relation
from grigri.store.records.relations import Member, Side
from grigri.wire.applications import Integrate
from grigri.wire.details import ShowRelation, ShowUnit
from tests.support.two_models import in_shop, relate_db_to_web
from tests.support.world import DB, SIDECAR, WEB, endpoints


def units_of(relation):
    return {side.application: list(side.units) for side in relation.sides}


def test_every_kind_of_relation_is_found_by_its_id_or_its_ends(world):
    for meta in (DB, WEB, SIDECAR):
        world.deploy(meta)
    for pair in ("web db", "sidecar db", "sidecar web"):
        world.call(Integrate(*pair.split()))
    world.settle()

    def shown(words):
        return world.call(ShowRelation(tuple(words.split())))

    regular = shown("db web")
    assert units_of(regular) == {"web": ["web/0"], "db": ["db/0"]}
    assert regular == shown(str(regular.id)) == shown("web:data db:sql") == shown("db:sql")
    assert shown("db db") == shown("db:ring")
    assert units_of(shown("db db")) == {"db": ["db/0"]}
    (own,) = world.unit("db/0")["subordinates"]
    assert units_of(shown("sidecar db")) == {"sidecar": [own], "db": ["db/0"]}
    for words in ("web web", "99", "db:nope", "db ghost"):
        assert "not found" in str(world.refusal(ShowRelation(tuple(words.split()))))


def test_an_ambiguous_pair_is_refused_with_the_choices(world):
    both = endpoints(Endpoint("data", "requirer", "sql"), Endpoint("stats", "requirer", "sql"))
    world.deploy(DB)
    world.deploy(replace(WEB, endpoints=both))
    world.call(Integrate("web:data", "db"))
    world.call(Integrate("web:stats", "db"))
    for words in (("web", "db"), ("web",)):
        assert '"web:data db:sql" or "web:stats db:sql"' in str(world.refusal(ShowRelation(words)))


def test_across_models_it_shows_what_show_unit_does(world):
    relate_db_to_web(world)
    with world.engine.model(world.uuid, writes=True) as model:
        model.update_where(Side, {"data": {"a": "1"}, "version": model.revision}, application="db")
        changes = {"data": {"b": "2"}, "changed": model.revision, "version": model.revision}
        model.update_where(Member, changes, application="db")
        for side in model.find(Side, application="db"):
            wake_relation(model, side.relation)
    world.settle()
    relation = in_shop(world, ShowRelation(("web", "db")))
    (seen,), (web, db) = in_shop(world, ShowUnit("web/0")).relations, relation.sides
    assert relation.cross_model and (db.data, db.units["db/0"].data) == ({"a": "1"}, {"b": "2"})
    assert (db.units, web.units["web/0"].data) == (seen.related_units, seen.own_data)
