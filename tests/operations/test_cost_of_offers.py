"""What relations between models cost at a size and at ten times that, counted and not timed."""

import sqlite3

import pytest
import sqlalchemy as sa

from grigri.operations.offers.mirroring import gather
from grigri.store.migrations import migrate
from grigri.wire.agent import Watch
from grigri.wire.applications import Deploy, Integrate
from grigri.wire.hooks import HookWrites
from grigri.wire.offers import ListOffers
from grigri.wire.secrets import ReadSecret, SecretChange
from tests.support.old_stores import downgrade
from tests.support.two_models import in_shop, relate_db_to_web
from tests.support.work import assert_linear, cost_of
from tests.support.world import WEB

pytestmark = pytest.mark.slow

SQL, LENT = 1, "0" * 20  # the offering half of web's relation, and a secret's id


@pytest.fixture
def offered(world):
    relate_db_to_web(world)
    return world


def agent_of(world, unit):
    return next(agent for agent in world.agents.values() if unit in agent.view.units)


def lend(db, secret=LENT):
    consumer = db.view.units["db/0"].relations[SQL].remote_application
    added = SecretChange("add", secret, "db", {"key": "MQ=="})
    grant = SecretChange("grant", secret, relation=SQL, subject=consumer)
    db.commit("db/0", HookWrites(secrets=(added, grant)))


def at_sizes(world, measure):
    """With 3 relations from one model to the offer, and with 30."""
    charm, costs = world.upload(WEB), []
    for numbers in (range(1, 3), range(3, 30)):
        for number in numbers:
            in_shop(world, Deploy(charm, name=f"web{number}x", num_units=0))
            in_shop(world, Integrate(f"web{number}x", "db"))
        while world.run_jobs():
            pass
        costs.append(measure())
    return costs


def test_mirroring_one_relation_reads_none_of_the_others(offered):
    web, values = agent_of(offered, "web/0"), iter("ab")
    [relation] = web.view.units["web/0"].relations

    def measure():
        web.commit("web/0", HookWrites(unit_data={relation: {"key": next(values)}}))
        with offered.engine.model(web.caller.model) as shop:
            assert len(gather(shop, "db")) == 1
        return cost_of(offered, offered.run_jobs)

    small, large = at_sizes(offered, measure)
    assert large == small


def test_a_lent_secret_takes_no_statement_for_a_relation_without_one(offered):
    db, web, values = (
        agent_of(offered, "db/0"),
        agent_of(offered, "web/0"),
        iter(["Mg==", "Mw=="] * 2),
    )
    lend(db)

    def revise():
        change = SecretChange("set", LENT, content={"key": next(values)})
        db.commit("db/0", HookWrites(secrets=(change,)))
        offered.run_jobs()
        web.call(ReadSecret("web/0", LENT, "refresh", source=offered.uuid))
        offered.run_jobs()

    def measure():
        revise()
        return cost_of(offered, revise)

    small, large = at_sizes(offered, measure)
    assert large["statements"] == small["statements"]


def test_listing_an_offers_connections_is_linear(offered):
    steps = []

    @sa.event.listens_for(offered.database.engine, "checkout")
    def count_steps(connection, *_):
        if isinstance(connection, sqlite3.Connection):
            connection.set_progress_handler(lambda: steps.append(1), 10)

    def measure():
        steps.clear()
        return cost_of(offered, lambda: offered.call(ListOffers())) | {"steps": len(steps)}

    assert_linear(*at_sizes(offered, measure))


def test_a_change_costs_the_same_however_many_secrets_the_models_share(offered):
    db, web, values = agent_of(offered, "db/0"), agent_of(offered, "web/0"), iter(["Mg==", "Mw=="])
    lend(db)
    web.call(ReadSecret("web/0", LENT, source=offered.uuid))

    def change():
        value = next(values)
        revised = SecretChange("set", LENT, content={"key": value})
        db.commit("db/0", HookWrites(unit_data={SQL: {"key": value}}, secrets=(revised,)))
        offered.run_jobs()
        web.call(ReadSecret("web/0", LENT, "refresh"))
        offered.run_jobs()

    def cost_after_lending(numbers):
        for number in numbers:
            lend(db, f"{number:020}")
            web.call(ReadSecret("web/0", f"{number:020}", source=offered.uuid))
        offered.settle()
        return cost_of(offered, change)

    small, large = cost_after_lending(range(1, 4)), cost_after_lending(range(4, 40))
    assert large["statements"] == small["statements"] and large["rows"] <= 1.1 * small["rows"]
    offered.settle()
    assert [hook.secret_revision for hook in offered.hooks["db/0"] if hook.secret] == [1, 2]
    assert not offered.dump()["secret_updates"]


def test_reading_a_secret_takes_no_statement_for_each_relation_that_has_a_grant(offered):
    db, web = agent_of(offered, "db/0"), agent_of(offered, "web/0")
    lend(db)

    def read():
        web.call(ReadSecret("web/0", LENT, source=offered.uuid))

    def measure():
        grants = tuple(
            SecretChange("grant", LENT, relation=each.id, subject=each.remote_application)
            for each in db.call(Watch()).units["db/0"].relations.values()
        )
        db.commit("db/0", HookWrites(secrets=grants))
        read()
        return cost_of(offered, read)["statements"]

    small, large = at_sizes(offered, measure)
    assert large == small


def test_a_change_that_the_last_release_had_yet_to_mirror_reaches_the_reader(offered):
    db, web = agent_of(offered, "db/0"), agent_of(offered, "web/0")
    lend(db)
    web.call(ReadSecret("web/0", LENT, source=offered.uuid))
    offered.settle()
    db.commit("db/0", HookWrites(secrets=(SecretChange("set", LENT, content={"key": "Mg=="}),)))
    downgrade(offered.database, "0002")
    migrate(offered.database)
    web.view = db.view = None  # as after their own upgrade
    offered.settle()
    assert offered.hook_names("web/0")[-1] == "secret-changed"
