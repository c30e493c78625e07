"""A simulation: the real store, operations and jobs, on a virtual clock, with a simulated cloud
and simulated agents, all in one thread."""

import hashlib
import io
import itertools
from collections import defaultdict

import msgspec
import pytest
import sqlalchemy as sa

from grigri.controller.api.dispatch import perform
from grigri.controller.api.routes import ROUTES
from grigri.controller.auth.authentication import OWNER
from grigri.controller.daemon.bootstrap import bootstrap_controller
from grigri.controller.engine import Engine
from grigri.controller.workers.job_queue import due_jobs
from grigri.controller.workers.jobs import run_job
from grigri.controller.workers.timekeeper import Timekeeper
from grigri.domain.charm import CharmMeta, Endpoint, Option
from grigri.domain.cloud import CloudSpec
from grigri.domain.errors import GrigriError, Unauthenticated
from grigri.hosting.subcommands import BootstrapParams
from grigri.operations.scope import KeepWaiting
from grigri.store.blobs import save_blob
from grigri.store.database import Database
from grigri.store.migrations import migrate
from grigri.store.records.charms import Blob
from grigri.store.tables import metadata
from grigri.wire.applications import Deploy
from grigri.wire.status import AwaitSettled, Status
from tests.support.simulated_agent import SimulatedAgent
from tests.support.simulated_cloud import Crash, SimulatedCloud

_ROUTES = {route.request: route for route in ROUTES}


def _stop_syncing(connection, _record):
    connection.execute("PRAGMA synchronous=OFF")


def endpoints(*each):
    return {endpoint.name: endpoint for endpoint in each}


PLAIN = CharmMeta("plain", options={"size": Option("int", 1), "note": Option("string")})
DB = CharmMeta(
    "db", endpoints=endpoints(Endpoint("sql", "provider", "sql"), Endpoint("ring", "peer", "ring"))
)
WEB = CharmMeta("web", endpoints=endpoints(Endpoint("data", "requirer", "sql")))
SIDECAR = CharmMeta(
    "sidecar",
    subordinate=True,
    endpoints=endpoints(Endpoint("host", "requirer", "juju-info", "container")),
)


class World:
    def __init__(self, url, cloud=None, cloud_type="simulated"):
        self.now = 1_800_000_000.0
        self.cloud = cloud or SimulatedCloud()
        self.stepped = 0.0  # how much of `now` is steps of the wall clock, and no time that passed
        self.database = Database(
            url, lambda: self.now, steady=lambda: self.now - self.stepped, key=bytes(32)
        )
        if self.database.engine.name == "sqlite":  # No power is cut here, and syncing is slow.
            sa.event.listen(self.database.engine, "connect", _stop_syncing)
        migrate(self.database)
        self.engine = Engine(
            self.database, lambda _spec: self.cloud, b"agent", secret_key=bytes(32)
        )
        params = BootstrapParams("test", CloudSpec("simulated", cloud_type, "one"), "default")
        self.registration = bootstrap_controller(self.engine, "0" * 32, params)
        self.uuid = self.registration.models["default"]
        self.agents = {}  # by instance id
        self.boots = True  # whether instances get as far as starting their agents
        self.hooks = defaultdict(list)  # what each unit has run
        self.failing_hooks = set()  # of (unit, hook name)
        self.numbers = itertools.count()
        self._woken = set()
        self.database.feed.listen(lambda c: self._woken.update((c.model, m) for m in c.machines))

    def call(self, request, caller=OWNER, model="default"):
        """Make a request as the API would, through its JSON."""
        request = msgspec.json.decode(msgspec.json.encode(request), type=type(request))
        reply = perform(self.engine, _ROUTES[type(request)], caller, model, request)
        return reply.reply if isinstance(reply, KeepWaiting) else reply

    def refusal(self, request, **options):
        """Make a request that must be refused and change nothing. Returns the error's text."""
        before = self.dump()
        with pytest.raises(GrigriError) as raised:
            self.call(request, **options)
        assert self.dump() == before
        return str(raised.value)

    def upload(self, meta):
        content = repr(meta).encode()
        blob = Blob(hashlib.sha256(content).hexdigest(), len(content), self.now, charm=meta)
        save_blob(self.database, blob, io.BytesIO(content))
        return blob.digest

    def deploy(self, meta, **options):
        return self.call(Deploy(self.upload(meta), **options))

    def status(self, *selectors):
        return self.call(Status(selectors))

    def machine(self, name):
        host = self.status()["machines"][name.partition("/")[0]]
        return host["containers"][name] if "/" in name else host

    def base_of(self, application):
        return self.status()["applications"][application]["base"]["channel"]

    def machine_ids(self):
        hosts = self.status()["machines"]
        return [name for host in hosts for name in (host, *hosts[host].get("containers", ()))]

    def unit(self, name):
        return self.status()["applications"][name.partition("/")[0]]["units"][name]

    def hook_names(self, unit):
        return [hook.name for hook in self.hooks[unit]]

    def agent(self, machine):
        return next(each for each in self.agents.values() if each.caller.machine == machine)

    def progress(self, *names):
        return self.call(AwaitSettled(names))

    def dump(self):
        """Every row of every table."""
        with self.database.read() as session:
            return {
                name: sorted(map(repr, session.connection.execute(table.select())))
                for name, table in metadata.tables.items()
            }

    def take_wakeup(self, caller):
        key = caller.model, caller.machine
        woken = key in self._woken
        self._woken.discard(key)
        return woken

    def run_jobs(self):
        due, _ = due_jobs(self.engine)
        for job in due:
            try:
                run_job(self.engine, job)
            except Crash:
                break  # The job is still in the store, for the next controller to find.
        return bool(due)

    def step(self):
        """Let the controller and every agent do a little. False if none had anything to do."""
        busy = self.run_jobs()
        if not isinstance(self.cloud, SimulatedCloud):
            return busy
        for name in self.agents.keys() - self.cloud.running.keys():
            del self.agents[name]
        for name, instance in list(self.cloud.running.items()):
            try:
                if name not in self.agents and self.boots and self._is_wanted(name):
                    spec = self.cloud.specs[name]
                    self.agents[name] = SimulatedAgent(self, spec, instance.addresses[0])
                agent = self.agents.get(name)
                if agent and not agent.silent and name not in self.cloud.off:
                    agent.enter_boot(self.cloud.restarts[name])
                    busy |= agent.step()
            except Unauthenticated:
                self.agents.pop(name, None)
        return busy

    def _is_wanted(self, instance):
        with self.database.read() as session:
            machines = metadata.tables["machines"]
            query = machines.select().where(machines.c.instance_id == instance)
            return session.connection.execute(query).first() is not None

    def settle(self):
        """Run until nothing more happens without time passing."""
        for _ in range(1000):
            if not self.step():
                return
        pytest.fail("the model does not settle")

    def step_clock(self, seconds):
        """Set the wall clock on or back, under a job runner that notices it."""
        timekeeper = Timekeeper(self.engine)
        timekeeper.tick()
        self.settle()
        self.now += seconds
        self.stepped += seconds
        timekeeper.tick()

    def advance(self, seconds):
        """Let time pass, stopping for each job, and often enough for heartbeats."""
        end = self.now + seconds
        self.settle()
        while self.now < end:
            _, next_job = due_jobs(self.engine)
            self.now = min(end, next_job or end, self.now + 25)
            self.settle()
