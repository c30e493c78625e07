"""The machines' agents: they boot, host containers, run hooks and actions, lead and fall silent.

An agent looks only when the feed wakes it, so a change that fails to wake it never converges.
"""

from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

from grigri.agent.unit.history import is_still_due
from grigri.agent.unit.hook import Hook
from grigri.agent.unit.own_writes import with_own_writes
from grigri.agent.unit.resolver import next_step, retry_delay
from grigri.domain.errors import GrigriError, NotFound, Outdated, Unauthenticated
from grigri.domain.tasks import EXEC_ACTION
from grigri.operations.agents.leadership import GATHER_SECONDS, LEASE_SECONDS
from grigri.wire.agent import FinishTask, StartTask
from grigri.wire.containers import ReportContainer, ReportPower
from grigri.wire.hooks import EnterRelation, HoldLeadership, HookWrites
from tests.simulation.charm import Charm
from tests.support.simulated_agent import SimulatedAgent

HEARTBEAT_EVERY = 45


class Agent(SimulatedAgent):
    def __init__(self, run, spec, address, server):
        self._sim = run
        self.token, self.server = spec.token, server
        self.woken = self.busy = True
        self.beat_at = run.now + HEARTBEAT_EVERY
        self.silent_until = 0
        self.fell_silent = False  # since its last heartbeat, and not for the controller's absence
        self._is_unrenewed = False  # whether its next heartbeat is a write of its own
        self.programs = {}  # by unit
        self.retry_at = {}  # by unit
        self._committed = None  # the reply to the commit of the step that is being taken
        self.is_off, self.restarts = False, 0  # as a container, apart from its host
        super().__init__(run.agents, spec, address)

    @property
    def key(self):
        return self.caller.model, self.caller.machine

    def call(self, request):
        self._sim.note(f"agent {self.caller.machine}: {type(request).__name__}")
        if isinstance(request, EnterRelation):
            self._sim.unit_checks.on_entry(self.caller.model, request.unit, request.relation)
        return self._sim.cluster.call(request, self.caller, sender=self)

    def step(self):
        self.enter_boot(self.server.restarts + self.restarts)
        if self.beat_at <= self._sim.now:
            self._beat()
        self._look()
        self.retry_at = {name: at for name, at in self.retry_at.items() if at > self._sim.now}
        worked = [self._run_operation(each) for each in self.view.machine.containers if each.errand]
        worked.append(self._switch_containers())
        worked.append(self.view.machine.stopping and self._drain())
        self.busy = any([*worked, *map(self._step_unit, self.view.unit_names)])

    def _look(self):
        if self.woken:
            self.woken = False
            self._watch()

    def on_recorded(self, *, is_renewed):
        if is_renewed:
            self.fell_silent &= self.silent_until > self.beat_at - HEARTBEAT_EVERY
        else:
            self._is_unrenewed, self.beat_at = True, self._sim.now

    def _beat(self):
        self.beat_at = self._sim.now + HEARTBEAT_EVERY
        if self._is_unrenewed:
            self._sim.cluster.heartbeat(self.caller)
            self.fell_silent = self._is_unrenewed = False
        else:
            self._sim.cluster.ping(self)
        self._look()
        for name, unit in self.view.units.items():
            with suppress(GrigriError):  # A restore may just have taken the unit away.
                if unit.leader:
                    self._lead(name)
                if name in self.programs:
                    self.programs[name].update_status()

    def _lead(self, unit):
        sent = self._sim.now
        if seconds := self.call(HoldLeadership(unit)):
            self._sim.invariants.on_lease(self.caller.model, unit, sent + seconds)

    def _resign(self, name, handover):
        self._sim.invariants.on_lease_lost(self.caller.model, name)
        super()._resign(name, handover)

    def _forget(self, name):
        super()._forget(name)
        self.programs.pop(name, None)

    def _take_step(self, name):
        if name not in self.programs:
            self.programs[name] = Charm(self._sim, self, name)
        try:
            self._committed = None
            worked = super()._take_step(name)
            if self._may_run_ahead(name):
                self._sim.note(f"{name}: runs ahead of its view")
                super()._take_step(name)
            return worked
        except Unauthenticated:
            raise
        except GrigriError:
            if not self.woken:  # Only a view that is out of date excuses a refusal.
                raise
            return True

    def commit(self, unit, writes, history=None):
        self._committed = super().commit(unit, writes, history)
        return self._committed

    def _may_run_ahead(self, name):
        """As a real agent does, it starts a hook from its commit's reply, with no new view."""
        if not (self._committed and self._committed.bags):
            return False
        record = self.records[name]
        return isinstance(next_step(record.seen, record.failed, self._remote_state(name)), Hook)

    def _remote_state(self, name):
        remote = super()._remote_state(name)
        if self._committed:
            unit = with_own_writes(remote.unit, self.view.revision, self._committed)
            remote = replace(remote, unit=unit)
        retries = self.view.model.config["automatically-retry-hooks"]
        return replace(remote, retry_due=retries and name not in self.retry_at)

    def _run(self, name, hook, remote):
        run, charm = self._sim, self.programs[name]
        run.note(f"{name}: {hook.name} {hook.remote_unit}{hook.secret}")
        is_broken = hook.kind == "upgrade-charm" and self.charms[name].digest in run.store.broken
        if is_broken:
            run.rollout_checks.on_bad_charm(self.caller.model, name, self.charms[name].url)
        if is_broken or run.strikes("hook_failure"):
            self._fail(name, hook, "exit status 1")
            return
        try:
            if hook.kind == "leader-elected":
                self._lead(name)
            charm.read(hook)
            self._commit_writes(name, charm.writes_in(hook))
        except Outdated:
            self._drop_writes(name, hook, remote)
        except Unauthenticated:
            raise
        except GrigriError as refusal:
            self._fail(name, hook, str(refusal))
        else:
            self._succeed(name, hook, remote)

    def _drop_writes(self, name, hook, remote):
        self._look()
        record = self.records.get(name)
        if record and not is_still_due(hook, record.seen, self.view, name, remote.boot):
            self._succeed(name, hook, remote)

    def _commit_writes(self, name, writes):
        if writes != HookWrites():
            writes = super()._commit_writes(name, writes)
            self._sim.unit_checks.on_acknowledgement(self.caller.model, name, writes)

    def _skip(self, name, hook, remote):
        self._sim.note(f"{name}: skips {hook.name}")
        self._sim.rollout_checks.on_skip(self.caller.model, name)
        self.programs[name].read(hook)  # The user who skips it has seen to that.
        super()._skip(name, hook, remote)

    def _fail(self, name, hook, cause):
        self._sim.note(f"{name}: {hook.name} fails: {cause}")
        self._sim.rollout_checks.on_trouble(self.caller.model, name)
        super()._fail(name, hook, cause)
        self.retry_at[name] = self._sim.now + retry_delay(self.records[name].failed.attempts)
        super()._rest(name)

    def _finish(self, name):
        return self._run_action(name) or super()._finish(name)

    def _rest(self, name):
        return self._run_action(name) or super()._rest(name)

    def _progress(self, name):
        return replace(super()._progress(name), charm=self.charms[name].url)

    def _run_action(self, name):
        task = next((each for each in self.view.tasks if each.receiver == name), None)
        if task and self.call(StartTask(task.id, task.history)):
            if task.action == EXEC_ACTION:
                status, results = "completed", self.programs[name].run_check()
            else:
                status, results = self._renew(name, task), {}
            with suppress(NotFound):
                self.call(FinishTask(task.id, status, results, history=task.history))
        return task is not None

    def _switch_containers(self):
        """It reports first, so that the controller also hears of what a container was before."""
        agents = self._sim.agents
        asked = {each.token: each.switch for each in self.view.machine.containers if each.switch}
        held = [each for each in agents.all() if each.token in asked]
        if held:
            self.call(ReportPower({each.token: "off" if each.is_off else "on" for each in held}))
        for agent in held:
            if agent.is_off != (asked[agent.token] != "start"):
                agent.is_off = not agent.is_off
                agent.restarts += 1
                agent.on_power_off()
        return bool(held)

    def on_power_off(self):
        self.woken = True
        placed = self.view.unit_names if self.view else ()  # One may lead before its first hook.
        for name in {*self.records, *placed}:
            self._sim.invariants.on_lease_lost(self.caller.model, name)

    def _renew(self, name, task):
        self._sim.unit_checks.on_action(task)
        try:
            self._commit_writes(name, self.programs[name].writes_in_action())
        except (Outdated, Unauthenticated):
            raise
        except GrigriError:
            return "failed"
        return "completed"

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
    def __init__(self, run):
        self._run = run
        self._agents = {}  # by model and machine
        self._unknown = []  # to a restored controller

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
        try:
            self._agents[key] = Agent(self._run, spec, address, server)
        except Unauthenticated:
            return False
        return True

    def authenticate(self, agent):
        if self._token_of(agent.key) != agent.token or agent in self._unknown:
            raise Unauthenticated("its machine has gone, or has been launched again")

    def _token_of(self, key):
        query = "SELECT token FROM machines WHERE model = ? AND id = ?"
        return next(iter(self._run.store.column(query, *key)), None)

    def on_restore(self):
        """An agent that first started after the backup has a password that it does not hold."""
        known = self._run.store.rows("SELECT model, id, token FROM machines WHERE hostname != ''")
        for key, agent in list(self._agents.items()):
            agent.woken = True
            if (*key, agent.token) not in known:
                self._unknown.append(self._agents.pop(key))

    def work(self):
        """Boot one instance, or step one agent. False if none has anything to do."""
        run = self._run
        for server in run.cloud.servers.values():
            if server.boots_at is not None and server.boots_at <= run.now:
                server.boots_at = None
                server.used = self.boot(server.spec, server.instance.addresses[0], server)
                return True
        ready = [
            agent
            for agent in self.living()
            if agent.silent_until <= run.now
            and (agent.woken or agent.busy or min(_alarms(agent)) <= run.now)
        ]
        if ready:
            self._step(run.random.choice(ready))
        return bool(ready)

    def _step(self, agent):
        try:
            self.authenticate(agent)
            agent.step()
        except Unauthenticated:
            if self._agents.get(agent.key) is agent:
                del self._agents[agent.key]

    def all(self):
        """With those that a restored controller refuses."""
        return [*self._agents.values(), *self._unknown]

    def installed(self):
        servers = self._run.cloud.servers.values()
        return [agent for agent in self._agents.values() if agent.server in servers]

    def living(self):
        return [agent for agent in self.installed() if not (agent.is_off or agent.server.is_off)]

    def on_power_off(self, server):
        for agent in self.all():
            if agent.server is server:
                agent.on_power_off()

    def accepted(self):
        return [agent for agent in self.living() if self._token_of(agent.key) == agent.token]

    def of(self, model, machine):
        return next((each for each in self.accepted() if each.key == (model, machine)), None)

    def silence_one(self):
        if agents := self.living():
            self.silence(self._run.random.choice(agents), self._run.random.choice((20, 70, 130)))

    def silence(self, agent, seconds):
        agent.silent_until, agent.fell_silent = self._run.now + seconds, True
        self._run.note(f"agent {agent.caller.machine} is silent for {seconds}s")

    def reconnect(self):
        """After the controller's absence, each is in its own pause between attempts."""
        for agent in self.living():
            pause = self._run.random.choice((0, 2))
            agent.silent_until = max(agent.silent_until, self._run.now + pause)

    def excuse_slow_pings(self):
        """A real agent pings often enough for its lease to outlast a pause that goes unnoticed.

        These ping less often, to save steps, so one that was about to may be taken for silent.
        """
        for agent in self.living():
            lease_ends = agent.beat_at - HEARTBEAT_EVERY + LEASE_SECONDS
            agent.fell_silent |= agent.silent_until + GATHER_SECONDS >= lease_ends

    def wakeups(self):
        boots = [server.boots_at for server in self._run.cloud.servers.values() if server.boots_at]
        return [
            *boots,
            *(at for each in self.living() for at in (*_alarms(each), each.silent_until)),
        ]


def _alarms(agent):
    return agent.beat_at, *agent.retry_at.values()
