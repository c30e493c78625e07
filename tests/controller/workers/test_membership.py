"""Nodes on one real PostgreSQL database, stepped by hand."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import psycopg
import pytest

from grigri.controller.api.idempotency import idempotent
from grigri.controller.engine import Engine
from grigri.controller.workers.job_queue import due_jobs
from grigri.controller.workers.jobs import run_job
from grigri.controller.workers.membership import RECONNECT_BEATS, SILENT_BEATS, Membership
from grigri.controller.workers.rechecks import RECHECK_SECONDS
from grigri.domain.errors import Interrupted
from grigri.operations.scope import ModelScope
from grigri.store.database import Database
from grigri.store.fencing import Fenced
from grigri.store.records.jobs import Job
from grigri.store.records.models import Model
from grigri.store.records.nodes import IdempotencyRecord, Presence
from grigri.wire.machines import AddMachines
from tests.support.postgresql import postgresql_server, standby_of
from tests.support.waiting import eventually
from tests.support.world import World


@pytest.fixture
def store_url(postgresql):
    return postgresql.new_store()


class Node:
    def __init__(self, world, url, name):
        self.database = Database(url, lambda: world.now, node=name, key=bytes(32))
        self.engine = Engine(self.database, lambda _: world.cloud, b"agent")
        self.membership = Membership(self.engine, name)
        self.membership.join()

    def jobs(self):
        return [job.subject for job in due_jobs(self.engine)[0] if job.kind == "provision"]

    def outlast_the_other(self):
        for _ in range(SILENT_BEATS + 1):
            self.membership.beat()

    def present(self):
        with self.engine.controller() as scope:
            return sorted(scope.pluck(Presence, lambda p: p.node))


@pytest.fixture
def pair(world, store_url):
    """The first of them holds every model, and machine 0 waits to be launched."""
    world.call(AddMachines())
    first = Node(world, store_url, "0")
    assert first.jobs() == ["0"]
    second = Node(world, store_url, "1")
    yield first, second
    first.database.close()
    second.database.close()


def test_a_node_that_beats_keeps_its_models(pair):
    first, second = pair
    for _ in range(3 * SILENT_BEATS):
        first.membership.beat()
        second.membership.beat()
    assert (first.jobs(), second.jobs(), second.present()) == (["0"], [], ["0", "1"])


def test_a_node_has_time_to_reconnect_after_an_outage_of_the_database(pair):
    second = pair[1]
    away = mock.patch.object(second.database, "write", side_effect=Interrupted("it is away"))
    with away, pytest.raises(Interrupted):
        second.membership.beat()
    for _ in range(RECONNECT_BEATS):
        second.membership.beat()
    assert second.present() == ["0", "1"]
    second.membership.beat()
    assert second.present() == ["1"]


def test_a_node_that_is_paused_in_a_transaction_loses_its_locks_and_its_commit(world, pair):
    first, second = pair
    with pytest.raises(Interrupted), first.engine.model(world.uuid, writes=True) as model:
        model.change_model(name="stale")
        second.outlast_the_other()
        assert second.jobs() == ["0"]
    assert world.status()["model"]["name"] == "default"
    with pytest.raises(Fenced):
        first.membership.beat()
    assert first.jobs() == []


def test_an_expelled_nodes_work_is_repeated_until_it_has_started_afresh(world, store_url, pair):
    first, second = pair

    def repeated():
        with second.engine.controller(writes=True) as scope:
            for uuid in scope.pluck(Model, lambda m: m.uuid):
                scope.model(uuid).delete_where(Job, kind=("firewall", "survey"))
        world.now += RECHECK_SECONDS
        for job in due_jobs(second.engine)[0]:
            if job.kind == "recheck":
                run_job(second.engine, job)
        return {job.kind for job in due_jobs(second.engine)[0]} & {"firewall", "survey"}

    with first.engine.model(world.uuid, writes=True) as model:
        model.schedule("firewall", "0")
    second.outlast_the_other()
    assert repeated() == repeated() == {"firewall", "survey"}
    Node(world, store_url, "0").database.close()
    assert (repeated(), repeated()) == ({"firewall", "survey"}, set())


def test_a_new_run_of_a_node_fences_the_old(world, store_url, pair):
    again = Node(world, store_url, "0")
    with pytest.raises(Fenced):
        pair[0].membership.beat()
    assert again.jobs() + pair[1].jobs() == ["0"]
    again.database.close()


def test_a_change_that_is_sent_to_two_nodes_at_once_is_made_once(world, store_url, pair):
    inside, go = threading.Event(), threading.Event()

    def count(session, context):
        number = ModelScope(session, world.uuid, context).next_number("test")
        inside.set()
        assert go.wait(60)
        return {"secret": number}

    def send(node, key="key"):
        return node.engine.run(idempotent(key, "count", count), user="admin", writes=True)

    def is_waiting():
        with psycopg.connect(store_url) as connection:
            return connection.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()

    with ThreadPoolExecutor() as pool:
        original = pool.submit(send, pair[0])
        assert inside.wait(60)
        twin = pool.submit(send, pair[1])
        eventually(is_waiting)
        go.set()
    assert original.result() == {"secret": 0}
    assert isinstance(twin.exception(), Interrupted)
    assert bytes(send(pair[1])) == b'{"secret":0}'
    assert send(pair[1], "another") == {"secret": 1}
    with pair[0].engine.controller() as scope:
        assert not any(
            b"secret" in sealed for sealed in scope.pluck(IdempotencyRecord, lambda i: i.sealed)
        )


@pytest.mark.slow
def test_a_url_with_two_hosts_follows_a_promotion():
    with postgresql_server() as primary:
        url = primary.new_database()
        with standby_of(primary) as standby:
            world = World(url.replace("host=", f"host={standby.folder},"))
            with psycopg.connect(url, autocommit=True) as connection:
                connection.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
                connection.execute("SELECT pg_reload_conf()")
                synchronous = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'"
                eventually(lambda: connection.execute(synchronous).fetchall())
            world.database.close()  # New sessions are sure to have that setting.
            world.call(AddMachines())
            primary.stop()
            with pytest.raises(Interrupted):
                world.call(AddMachines())
            standby.control("pg_ctl", "promote", "-w")
            world.call(AddMachines())
            assert world.machine_ids() == ["0", "1"]
            world.database.close()
