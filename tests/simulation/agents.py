"""The machines' agents: they boot when their instances do, host containers, lead and fall silent.

An agent looks only when the feed wakes it, so a change that fails to wake it never converges.
"""

from collections import defaultdict
from dataclasses import replace
from types import SimpleNamespace

from grigri.domain.errors import Unauthenticated
from grigri.domain.ports import OpenPort, PortRange
from grigri.wire.agent import Watch
from grigri.wire.containers import ReportContainer
from grigri.wire.hooks import HoldLeadership, HookWrites
from tests.support.simulated_agent import SimulatedAgent

HEARTBEAT_EVERY = 45


class Agent(SimulatedAgent):
    def __init__(self, run, spec, address, server):
        self._sim = run
        self.token, self.server = spec.token, server
        self.woken = self.busy = True
        self.beat_at = run.now + HEARTBEAT_EVERY
        self.silent_until = 0
        super().__init__(run.agents, spec, address)

    def call(self, request):
        self._sim.note(f"agent {self.caller.machine}: {type(request).__name__}")
        return self._sim.cluster.call(request, self.caller)

    def step(self):
        if self.beat_at <= self._sim.now:
            self._beat()
        self._look()
        worked = [self._run_operation(each) for each in self.view.machine.containers if each.errand]
        self.busy = any([*worked, *map(self._step_unit, self.view.unit_names)])

    def _look(self):
        if self.woken:
            self.woken = False
            self.view = self.call(Watch(self.view.revision if self.view else 0)).after(self.view)

    def _beat(self):
        self.beat_at = self._sim.now + HEARTBEAT_EVERY
        self._sim.cluster.heartbeat(self.caller)
        self._look()
        for name, unit in self.view.units.items():
            if unit.leader:
                self._lead(name)

    def _lead(self, unit):
        sent = self._sim.now
        if seconds := self.call(HoldLeadership(unit)):
            self._sim.invariants.on_lease(self.caller.model, unit, sent + seconds)

    def _run(self, name, hook, remote):
        if self._sim.strikes("hook_failure"):
            self._fail(name, hook, "exit status 1")
            return
        if hook.kind == "leader-elected":
            self._lead(name)
        if hook.kind == "start" and name.startswith("web/"):
            port = 8000 + int(name.partition("/")[2])
            self.commit(name, HookWrites(ports=(OpenPort(PortRange("tcp", port, port)),)))
        super()._run(name, hook, remote)

    def _run_operation(self, container):
        run = self._sim
        report = ReportContainer(container.id, container.token, container.attempt, "released")
        if run.strikes("cloud_fault"):
            outcome = run.random.choice(("passing-failure", "permanent-failure"))
            report = replace(report, outcome=outcome, message="LXD failed")
        elif container.errand == "launch":
            report = replace(report, outcome="launched", instance_id=container.hostname)
        self.call(report)
        if report.outcome == "launched":
            model, machine = self.caller.model, container.id
            spec = SimpleNamespace(**vars(container), model_uuid=model, machine=machine)
            run.agents.boot(spec, "10.1.0.1", self.server)
        return True


class Agents:
    failing_hooks = frozenset()

    def __init__(self, run):
        self._run = run
        self.hooks = defaultdict(list)
        self._agents = {}  # by model and machine

    def wake(self, change):
        for machine in change.machines:
            if agent := self._agents.get((change.model, machine)):
                agent.woken = True

    def boot(self, spec, address, server):
        """As with real credentials, only the first to boot under the machine's token gets in."""
        key = spec.model_uuid, spec.machine
        rival = self._agents.get(key)
        if self._token_of(key) != spec.token or (rival and rival.token == spec.token):
            return False
        self._agents[key] = Agent(self._run, spec, address, server)
        return True

    def _token_of(self, key):
        query = "SELECT token FROM machines WHERE model = ? AND id = ?"
        return next(iter(self._run.store.column(query, *key)), None)

    def work(self):
        """Boot one instance, or step one agent. False if none has anything to do."""
        run = self._run
        for server in run.cloud.servers.values():
            if server.boots_at is not None and server.boots_at <= run.now:
                server.boots_at = None
                server.used = self.boot(server.spec, server.instance.addresses[0], server)
                return True
        ready = [
            (key, agent)
            for key, agent in self._living().items()
            if agent.silent_until <= run.now
            and (agent.woken or agent.busy or agent.beat_at <= run.now)
        ]
        if ready:
            self._step(*run.random.choice(ready))
        return bool(ready)

    def _step(self, key, agent):
        try:
            if self._token_of(key) != agent.token:
                raise Unauthenticated("its machine has gone, or has been launched again")
            agent.step()
        except Unauthenticated:
            del self._agents[key]

    def _living(self):
        servers = self._run.cloud.servers.values()
        return {key: agent for key, agent in self._agents.items() if agent.server in servers}

    def silence_one(self):
        run = self._run
        if agents := list(self._living().values()):
            agent = run.random.choice(agents)
            agent.silent_until = run.now + run.random.choice((20, 70, 130))
            run.note(f"agent {agent.caller.machine} is silent for {agent.silent_until - run.now}s")

    def wakeups(self):
        boots = [server.boots_at for server in self._run.cloud.servers.values() if server.boots_at]
        agents = self._living().values()
        return [*boots, *(time for a in agents for time in (a.beat_at, a.silent_until))]
