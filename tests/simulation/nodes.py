"""Controller processes on one store: the real engine, membership and jobs, stopped at any step.

A step is the moment before a transaction, after a commit, or before or after a provider's call.
There are no threads: a process that is paused or slow runs the rest of the world from that step.
"""

from contextlib import contextmanager, suppress
from pathlib import Path

from grigri.controller.api.dispatch import agent_work, perform
from grigri.controller.api.routes import ROUTES
from grigri.controller.engine import Engine
from grigri.controller.workers.job_queue import DueJob, due_jobs
from grigri.controller.workers.jobs import hand_over, run_job
from grigri.controller.workers.membership import BEAT_SECONDS, SILENT_BEATS, Membership
from grigri.domain.errors import Interrupted, Unavailable
from grigri.operations.agents.leadership import heartbeat
from grigri.operations.scope import KeepWaiting
from grigri.store.database import Database, sqlite_url
from tests.simulation.cloud import Provider
from tests.support.simulated_cloud import Crash

_ROUTES = {route.request: route for route in ROUTES}
_DEEPEST = 2
_DUE = """SELECT fence, model, kind, subject
    FROM jobs LEFT JOIN leases ON model_uuid = model WHERE due <= ?"""
OUTAGES = Crash, Unavailable


class _SteppedDatabase(Database):
    def __init__(self, run, process):
        super().__init__(sqlite_url(Path("never-opened")), clock=lambda: run.now)
        self._run, self._process = run, process

    @contextmanager
    def read(self):
        self._step("before a read")
        with super().read() as session:
            yield session

    @contextmanager
    def write(self, **options):
        self._step("before a write")
        with super().write(**options) as session:
            yield session
        self._run.invariants.on_commit(self._process)
        self._step("after a commit")

    @contextmanager
    def _connection(self):
        try:
            yield self._run.store.connection
        finally:
            self._run.store.connection.rollback()

    def _step(self, where):
        self._process.step(where)
        if self._process.exposed and self._run.strikes("database_fault"):
            raise Interrupted("the database is away")


class Process:
    """One run of one node, from its start until it is killed or finds itself fenced."""

    def __init__(self, run, node):
        self._run, self.node = run, node
        self.dead = self.paused = False
        self.exposed = False  # to faults
        self.jobs = {}  # those that are running, innermost last, with what was listed as each began
        self.queue = []
        self.serving = self.handing_over = False
        self.fence = None
        database = _SteppedDatabase(run, self)
        database.feed.listen(run.agents.wake)
        provider = Provider(run, self)
        self.engine = Engine(database, lambda _spec: provider, b"agent", secret_key=bytes(32))
        self._membership = Membership(self.engine, node)
        self._membership.join()
        self.fence, self.exposed = database.fence, True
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
            elif self.jobs and not self.serving and run.cluster.depth < _DEEPEST:
                self._hold_up()
        if self.dead:
            raise Crash

    def _hold_up(self):
        run = self._run
        if run.cluster.may_pause() and (run.steps == run.pause_at or run.strikes("pause")):
            self.paused = True
            run.cluster.meanwhile()
            self.paused = False
            run.note(f"node {self.node} wakes")
            self.exposed = False  # What it has yet to hand over would die with it.
        elif run.strikes("delay"):
            run.cluster.meanwhile()
            run.note(f"node {self.node} goes on")

    def serve(self, request, caller, model):
        self.serving = True
        try:
            reply = perform(self.engine, _ROUTES[type(request)], caller, model, request)
        finally:
            self.serving = False
        return reply.reply if isinstance(reply, KeepWaiting) else reply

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
            run_job(self.engine, job)
        finally:
            del self.jobs[job]
            if not self.dead and not self.is_member:
                self._stand_down(job)

    def _stand_down(self, last):
        self.handing_over = True
        hand_over(self.engine, [last, *self.jobs])
        self._run.note(f"node {self.node} hands over")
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
        self._processes = [Process(run, str(node)) for node in range(run.random.choice((2, 3)))]

    def may_pause(self):
        return not any(process.paused for process in self._processes)

    def awake(self):
        """The processes that can work, once each one that was killed has been replaced."""
        for index, process in enumerate(self._processes):
            if process.dead:
                if self._run.random.random() < 0.3:
                    self._expel(process)
                self._processes[index] = Process(self._run, process.node)
        return [process for process in self._processes if not process.paused]

    def _expel(self, process):
        others = [each for each in self._processes if not each.dead and not each.paused]
        for _ in range(SILENT_BEATS + 2 if others else 0):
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

    def work(self):
        """Run one job on a node that holds its model, or on any if none does."""
        run, awake = self._run, self.awake()
        due = [(fence, DueJob(*job)) for fence, *job in run.store.rows(_DUE, run.now)]
        ready = [
            process
            for process in awake
            if any(fence in (None, process.fence) and job not in process.jobs for fence, job in due)
        ]
        run.random.shuffle(ready)
        return any(process.work() for process in ready)

    def call(self, request, caller, model="", *, resend=True):
        """Send a request to any node. One that is not resent may or may not have been done."""
        while True:
            try:
                return self._run.random.choice(self.awake()).serve(request, caller, model)
            except OUTAGES:
                if not resend:
                    raise

    def heartbeat(self, caller):
        process = self._run.random.choice(self.awake())
        with process.undisturbed():
            process.engine.run(agent_work(caller, heartbeat), user="", writes=True)

    @contextmanager
    def inspection(self):
        process = self.awake()[0]
        with process.undisturbed(), process.engine.controller() as scope:
            yield scope
