"""One run: a seed's requests under its weather, then calm, in which all must converge.

Every choice comes from the seed, and nothing reads a real clock.
"""

import itertools
import logging
from contextlib import ExitStack, closing, contextmanager
from random import Random
from types import SimpleNamespace
from unittest import mock

from grigri.wire.models import DestroyModel
from tests.simulation.agents import Agents
from tests.simulation.backups import Backups
from tests.simulation.charm_users import lend_a_secret, offer, relate
from tests.simulation.cloud import Cloud
from tests.simulation.invariants import Invariants, Violation
from tests.simulation.nodes import Cluster
from tests.simulation.rollout_checks import RolloutChecks
from tests.simulation.rollout_users import roll_out
from tests.simulation.store import the_store
from tests.simulation.unit_checks import UnitChecks
from tests.simulation.users import Users
from tests.simulation.weather import CALM, some_weather

_MOST_TURNS = 5000
_CONVERGES_WITHIN = 900
_LONGEST_JUMP = 25  # A node takes a longer one for a suspension.
_OPENINGS = (None, None, None, None, relate, relate, offer, lend_a_secret, roll_out, roll_out)


class Run:
    def __init__(
        self,
        seed,
        *,
        weather=None,
        crash_at=None,
        pause_at=None,
        backup_at=None,
        ignored=(),
    ):
        self.random = Random(seed)
        self.is_batched = seed % 2 == 1
        self.store = the_store()
        self.store.reset()
        self.now = self.store.founded_at  # the true time
        self.clock_error = 0  # of the controller's wall clock
        self.has_stepped = False
        self.disturbed_at = self.now  # when the controller last had a reason not to hear
        self.serials = itertools.count(1)
        self.trace = []
        self.steps = self._turns = 0
        self.crash_at, self.pause_at = crash_at, pause_at
        self.backup_at = backup_at
        self.is_watched = weather is None and self.random.random() < 0.03  # which is costly
        self.weather = weather or some_weather(self.random)
        self.cloud, self.agents, self.users = Cloud(self), Agents(self), Users(self)
        self.invariants = Invariants(self, ignored)
        self.rollout_checks = RolloutChecks(self)
        self.unit_checks, self.backups, self.cluster = (
            UnitChecks(self),
            Backups(self),
            Cluster(self),
        )
        self.note(f"seed {seed}: {self.weather}")
        self.note(f"cloud: idempotent={self.cloud.idempotent}, reuses ids={self.cloud.reuses_ids}")

    def note(self, line):
        self.trace.append(f"{self.now - self.store.founded_at:7.1f} {line}")

    def strikes(self, fault):
        rate = getattr(self.weather, fault)
        if rate and self.random.random() < rate:
            self.note(f"FAULT {fault}")
            return True
        return False

    def play(self, script=None):
        """Raises the first `Violation`. Without a script, the requests are drawn from the seed."""
        with self._sealed(), closing(self.backups):
            self.cluster.start()
            (script or Run._improvise)(self)
            self.invariants.check_store()
            self.weather = CALM
            self.note("the faults stop")
            self.converge()
            if self.random.random() < 0.25:
                self._destroy_models()

    def _improvise(self):
        if opening := self.random.choice(_OPENINGS):
            opening(self)
            self.advance(self.random.choice((0, 5, 5)))
        for _ in range(self.random.randint(2, 6)):
            self.users.act(about_charms=bool(opening))
            self._idle()
            self.unit_checks.check_views()
            self.rollout_checks.check_reasons()

    def _destroy_models(self):
        for _, model in self.users.models():
            self.users.send(DestroyModel(destroy_storage=True), model)
        self.converge()

    def interlude(self):
        """What happens while a job is held up."""
        self.rollout_checks.on_delay()
        if self.weather == CALM:
            self.advance(1)
            return
        if self.random.random() < 0.4:
            self.users.act()
        self._idle()

    def _idle(self):
        if self.strikes("silence"):
            self.agents.silence_one()
        if self.cloud.servers and self.strikes("vanishing"):
            self.cloud.destroy(self.random.choice(list(self.cloud.servers.values())))
        if self.strikes("outage"):
            seconds = self.random.choice((15, 70, 300))
            self.cluster.go_away(seconds, suspended=self.random.random() < 0.3)
        if self.strikes("clock_step"):
            self.step_clock(self.random.choice((-86400, -600, -20, 20, 600, 86400)))
        if self.random.random() < 0.35:
            for _ in range(self.random.randrange(5)):
                self._turn()
        else:
            self.advance(self.random.choice((0, 0, 1, 5, 5, 65)))

    def step_clock(self, seconds):
        self.note(f"the clock steps by {seconds}s")
        awake = self.cluster.awake()
        self.clock_error += seconds
        self.disturbed_at, self.has_stepped = self.now, True
        for process in awake:
            process.keep_time()

    def _turn(self):
        self._turns += 1
        self.invariants.require(self._turns < _MOST_TURNS, "convergence", "the work never ends")
        self.cloud.land()
        first, second = self.random.sample((self.cluster, self.agents), 2)
        return first.work() or second.work()

    def advance(self, seconds):
        end = self.now + seconds
        while True:
            while self._turn():
                pass
            self.invariants.check_presence()
            if self.now >= end:
                return
            self.now = min(end, self._next_event())

    def _next_event(self):
        jobs = [due - self.clock_error for due in self.store.column("SELECT due FROM jobs")]
        landings = [time for time, _ in self.cloud.in_flight]
        landings += [each.off_at for each in self.cloud.servers.values() if each.off_at]
        wakeups = *self.agents.wakeups(), *self.cluster.wakeups()
        times = [*jobs, *landings, *wakeups, self.now + _LONGEST_JUMP]
        return min(time for time in times if time > self.now)

    def converge(self):
        deadline = self.now + _CONVERGES_WITHIN
        self.advance(0)
        while difference := self.invariants.unconverged():
            if self.now > deadline:
                raise Violation("convergence", difference)
            self.users.cure_errors()
            self.advance(0)
            self.advance(self._next_event() - self.now)
        self.unit_checks.check_settled()

    @contextmanager
    def _sealed(self):
        """No real randomness, no thread, and no user data, which is slow and never booted here."""
        log = logging.getLogger("grigri")
        replacements = {
            "os.urandom": Random(self.random.random()).randbytes,
            "grigri.retry.time": SimpleNamespace(monotonic=lambda: 0, sleep=lambda _seconds: None),
            "grigri.controller.handlers.audit.time": SimpleNamespace(monotonic=lambda: 0),
            "grigri.controller.timeouts.threading": SimpleNamespace(Thread=_Inline),
            "grigri.controller.workers.launch_specs.cloud_config": lambda _boot: "",
        }
        with ExitStack() as stack:
            for name, replacement in replacements.items():
                stack.enter_context(mock.patch(name, replacement))
            stack.enter_context(mock.patch.object(log, "handlers", [self.invariants]))
            stack.enter_context(mock.patch.object(log, "propagate", False))
            yield


class _Inline:
    """A thread that runs where it is started."""

    def __init__(self, target, **_options):
        self.start = target

    def join(self, _seconds):
        pass
