"""Controller processes on one store: the real engine, membership and jobs, stopped at any step.

A step is the moment before a transaction, after a commit, or before or after a provider's call.
There are no threads: a process that is paused or slow runs the rest of the world from that step.
"""

from contextlib import contextmanager, suppress
from pathlib import Path

from grigri.controller.api.dispatch import agent_work, perform
from grigri.controller.api.heartbeats import record_heartbeats
from grigri.controller.api.routes import ROUTES
from grigri.controller.engine import Engine
from grigri.controller.workers.job_queue import DueJob, due_jobs
from grigri.controller.workers.jobs import run_job
from grigri.controller.workers.membership import (
    BEAT_SECONDS,
    RECONNECT_BEATS,
    SILENT_BEATS,
    Membership,
)
from grigri.controller.workers.timekeeper import Timekeeper
from grigri.domain.errors import Interrupted, Unavailable
from grigri.operations.agents.leadership import GATHER_SECONDS, heartbeat
from grigri.operations.scope import KeepWaiting
from grigri.store.batching.batch import Batch
from grigri.store.database import Database, sqlite_url
from grigri.wire.machines import Audit
from tests.simulation.cloud import Provider
from tests.support.simulated_cloud import Crash

_ROUTES = {route.request: route for route in ROUTES}
_NOTICED_PAUSE = 20  # The presence job takes a shorter one for time in which it could hear.
_BATCHED = {route.request for route in ROUTES if route.access == "agent" and route.in_transaction}
_NAMES = "SELECT id FROM machines", "SELECT name FROM units"
_DEEPEST = 2
_DUE = """SELECT fence, model, kind, subject
    FROM jobs LEFT JOIN leases ON model_uuid = model WHERE due <= ?"""
OUTAGES = Crash, Unavailable


class _Database(Database):
    def __init__(self, run):
        url = sqlite_url(Path("never-opened"))
        super().__init__(url, lambda: run.now + run.clock_error, steady=lambda: run.now)
        self._run = run

    @contextmanager
    def _connection(self):
        try:
            yield self._run.store.connection
        finally:
            self._run.store.connection.rollback()


class _SteppedDatabase(_Database):
    def __init__(self, run, process):
        super().__init__(run)
        self._process = process

    @contextmanager
    def read(self):
        self._step("before a read")
        with super().read() as session:
            session.batch = self._batch()
            yield session

    @contextmanager
    def write(self, **options):
        self._step("before a write")
        with super().write(**options) as session:
            session.batch = self._batch()
            yield session
        self._run.invariants.on_commit(self._process)
        self._step("after a commit")

    def _batch(self):
        """An agent's request is then served as if every other agent's came after it."""
        if self._run.is_batched and type(self._process.serving) in _BATCHED:
            return Batch(map(self._run.store.column, _NAMES))
        return None

    def _step(self, where):
        run = self._run
        self._process.step(where)
        if run.cluster.store_is_away or (self._process.exposed and run.strikes("database_fault")):
            self.failures += 1
            run.disturbed_at = run.now
            raise Interrupted("the database is away")


class Process:
    """One run of one node, from its start until it is killed or finds itself fenced."""

    def __init__(self, run, node):
        self._run, self.node = run, node
        self.dead = self.paused = False
        self.exposed = False  # to faults
        self.jobs = {}  # those that are running, innermost last, with what was listed as each began
        self.queue = []
        self.serving = None  # the request, unless a job has begun while that is held up
        self.fence = None
        self.gathered = {}  # by model: when its heartbeats are to be recorded, and their agents
        database = _SteppedDatabase(run, self)
        database.feed.listen(run.agents.wake)
        provider = Provider(run, self)
        self.engine = Engine(database, lambda _spec: provider, b"agent", secret_key=bytes(32))
        self._membership = Membership(self.engine, node)
        self._membership.join()
        self.timekeeper = Timekeeper(self.engine)
        self.fence, self.exposed = database.fence, True
        run.disturbed_at = run.now
        run.note(f"node {node} starts with fence {self.fence}")

    @property
    def is_member(self):
        return bool(self._run.store.rows("SELECT 1 FROM presences WHERE fence = ?", self.fence))

    def step(self, where):
        run = self._run
        if self.exposed and not self.dead:
            run.steps += 1
            run.note(f"  node {self.node}, step {run.steps}: {where}")
            if run.steps == run.crash_at or run.strikes("crash"):
                run.note(f"node {self.node} is killed")
                self.dead = True
            elif run.steps == run.backup_at or run.strikes("backup"):
                run.backups.take()
            elif run.backups.may_restore and run.strikes("restore"):
                backup, is_lost = run.random.choice(run.backups.taken), run.random.random() < 0.3
                run.backups.restore(backup, store_is_lost=is_lost)
            elif isinstance(self.serving, Audit) if self.serving else self.jobs:
                self._hold_up()
        if self.dead:
            raise Crash

    def _hold_up(self):
        run = self._run
        if run.cluster.depth == _DEEPEST:
            return
        may_pause = run.cluster.may_pause() and not self.serving
        if may_pause and (run.steps == run.pause_at or run.strikes("pause")):
            self.paused = True
            run.cluster.meanwhile()
            self.paused = not self.is_member  # If expelled, it only ends the job that it is in.
            run.note(f"node {self.node} wakes")
        elif run.strikes("delay"):
            run.cluster.meanwhile()
            run.note(f"node {self.node} goes on")

    def serve(self, request, caller, model):
        with self._serving(request):
            reply = perform(self.engine, _ROUTES[type(request)], caller, model, request)
        return reply.reply if isinstance(reply, KeepWaiting) else reply

    @contextmanager
    def _serving(self, request):
        outer, self.serving = self.serving, request
        try:
            yield
        finally:
            self.serving = outer

    def note_heartbeat(self, agent):
        due = self._run.now + GATHER_SECONDS
        self.gathered.setdefault(agent.caller.model, (due, []))[1].append(agent)

    def record_heartbeats(self):
        """Those of one model. False if none are due. A node that is gone has cut its agents off."""
        is_gone = self.dead or self.paused
        for model, (due, agents) in self.gathered.items():
            if is_gone or due <= self._run.now:
                del self.gathered[model]
                unrenewed = callers = {agent.caller for agent in agents}
                if not is_gone:
                    with self._serving("heartbeats"), suppress(Crash):
                        unrenewed = record_heartbeats(self.engine, model, callers)
                for agent in agents:
                    agent.on_recorded(is_renewed=agent.caller not in unrenewed)
                return True
        return False

    def keep_time(self):
        with self.undisturbed(), suppress(*OUTAGES):
            self.timekeeper.tick()

    def work(self):
        """Run one due job. False if it has none."""
        with suppress(*OUTAGES):
            if not self.queue:
                with self.undisturbed():
                    self.queue = due_jobs(self.engine)[0]
                self._run.random.shuffle(self.queue)
            self.queue = [job for job in self.queue if job not in self.jobs]
            if not self.queue:
                return False
            self._run_job(self.queue.pop())
        return True

    def _run_job(self, job):
        self._run.note(f"node {self.node} runs {job.kind} {job.subject}")
        self.jobs[job] = self._run.cloud.listed()
        try:
            with self._serving(None):
                run_job(self.engine, job)
        finally:
            del self.jobs[job]
            if not self.dead and not self.is_member:
                self._run.note(f"node {self.node} finds itself expelled")
                self.dead = True

    def beat(self):
        with self.undisturbed():
            self._membership.beat()

    @contextmanager
    def undisturbed(self):
        exposed, self.exposed = self.exposed, False
        try:
            yield
        finally:
            self.exposed = exposed


class Cluster:
    def __init__(self, run):
        self._run = run
        self.depth = 0  # how many jobs are held up
        self.store_is_away = False
        self._processes = []

    def start(self):
        nodes = range(self._run.random.choice((2, 3)))
        self._processes = [Process(self._run, str(node)) for node in nodes]

    def stop(self):
        """Kill every node, and give the database to whatever works on it in their absence."""
        for process in self._processes:
            process.dead = True
        return _Database(self._run)

    def go_away(self, seconds, *, suspended):
        """Either the store does not answer, or the nodes' host is suspended."""
        run, awake, end = self._run, self.awake(), self._run.now + seconds
        run.note(f"the {'controller' if suspended else 'store'} is away for {seconds}s")
        self.store_is_away = True
        while run.now < end:
            run.now = min(run.now + 10, end)
            for process in () if suspended else awake:
                process.keep_time()
                with suppress(Interrupted):
                    process.beat()
        self.store_is_away, run.disturbed_at = False, run.now
        run.agents.reconnect()
        if suspended and seconds < _NOTICED_PAUSE:
            run.agents.excuse_slow_pings()

    def may_pause(self):
        return not any(process.paused for process in self._processes)

    def awake(self):
        """The processes that can work, once each one that was killed has been replaced."""
        for index, process in enumerate(self._processes):
            if process.dead:
                if self._run.random.random() < 0.3 and process.is_member:
                    self._expel(process)
                while process.record_heartbeats():
                    pass
                self._processes[index] = Process(self._run, process.node)
        return [process for process in self._processes if not process.paused]

    def fail_over(self):
        """Kill the node that holds the jobs, and wait until the others have given it up."""
        holders = self._run.store.column("SELECT fence FROM leases")
        process = next(each for each in self._processes if each.fence in holders)
        process.dead = True
        self._expel(process)

    def _expel(self, process):
        others = [each for each in self._processes if not each.dead and not each.paused]
        for _ in range(SILENT_BEATS + RECONNECT_BEATS + 2 if others else 0):
            self._run.now += BEAT_SECONDS
            for other in others:
                other.beat()
            if not process.is_member:
                self._run.note(f"node {process.node} is expelled")
                return
        self._run.invariants.require(not others, "convergence", "a silent node is never expelled")

    def meanwhile(self):
        self.depth += 1
        self.awake()
        for process in self._processes:
            if process.paused and process.is_member:
                self._expel(process)
        self._run.interlude()
        self.depth -= 1
        self._run.disturbed_at = self._run.now

    def work(self):
        """Run one job on a node that holds its model, or on any if none does."""
        run, awake = self._run, self.awake()
        for process in awake:
            process.keep_time()
        if any(process.record_heartbeats() for process in self._processes):
            return True
        rows = run.store.rows(_DUE, run.now + run.clock_error)
        due = [(fence, DueJob(*job)) for fence, *job in rows]
        ready = [
            process
            for process in awake
            if any(fence in (None, process.fence) and job not in process.jobs for fence, job in due)
        ]
        run.random.shuffle(ready)
        return any(process.work() for process in ready)

    def call(self, request, caller, model="", *, resend=True, sender=None):
        """Send a request to any node. One that is not resent may or may not have been done."""
        while True:
            if sender:
                self._run.agents.authenticate(sender)
            try:
                return self._run.random.choice(self.awake()).serve(request, caller, model)
            except OUTAGES:
                if not resend:
                    raise

    def ask(self, request, caller, model=""):
        """For a check, which meets no faults."""
        process = self.awake()[0]
        with process.undisturbed():
            return process.serve(request, caller, model)

    def wakeups(self):
        return [due for process in self._processes for due, _ in process.gathered.values()]

    def ping(self, agent):
        self._run.random.choice(self.awake()).note_heartbeat(agent)

    def heartbeat(self, caller):
        process = self._run.random.choice(self.awake())
        with process.undisturbed():
            process.engine.run(agent_work(caller, heartbeat), user="", writes=True)

    @contextmanager
    def inspection(self):
        process = self.awake()[0]
        with process.undisturbed(), process.engine.controller() as scope:
            yield scope
