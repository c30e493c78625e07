"""What must hold at every moment, and what must come to hold once the faults have stopped."""

import json
import logging
from collections import Counter

from grigri.controller.handlers.documents import status
from grigri.domain.names import application_of
from grigri.operations.machines.launches import MAX_ATTEMPTS
from grigri.operations.networking.firewalls import ingress_of
from grigri.operations.offers.lookup import saas_status
from grigri.operations.status.changes import await_change
from grigri.operations.status.settling import await_settled
from grigri.operations.storage.views import volume_name
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Saas
from grigri.store.records.storage import Storage
from grigri.store.tables import metadata
from grigri.wire.changes import AwaitChange, offers_digest
from grigri.wire.status import AwaitSettled, Status
from tests.simulation.cloud import ProviderBug
from tests.simulation.nodes import OUTAGES

_MACHINES = "SELECT model, id, instance_id, token, status FROM machines"
_NOTICED_WITHIN = 100
_NEED_NO_REASON = {"started", "running", "idle", "available", "unknown", "attached", "detached"}


class Violation(BaseException):
    """Not an Exception, so that the controller cannot take it for a fault of the cloud's."""

    def __init__(self, invariant, detail):
        super().__init__(f"{invariant}: {detail}")
        self.invariant = invariant


class Invariants(logging.Handler):
    def __init__(self, run, ignored):
        super().__init__()
        self._run, self._ignored = run, ignored
        self._launches = Counter()  # by machine, since it was last in error
        self._states = {}  # by machine, as last committed
        self._unheard = {}  # by machine: since when it is up without an agent that speaks
        self._shown = {}  # by model: a watcher's next poll and its status, as last committed
        self._leases = {}  # by model and unit: until when it is sure that it leads
        self._forgotten = set()  # those of them that a restore took from the store

    def require(self, condition, invariant, detail):
        if not condition and invariant not in self._ignored:
            raise Violation(invariant, detail)

    def emit(self, record):
        """The controller survives its own bugs, but it logs them."""
        error = record.exc_info[1] if record.exc_info else None
        self._run.note(f"log: {record.getMessage()}")
        if error and not isinstance(error, (ProviderBug, *OUTAGES)):
            raise Violation("no surprise", f"{record.getMessage()}: {error!r}") from error

    def on_commit(self, process):
        if process.fence:
            self.require(process.is_member, "fencing", f"node {process.node} commits when expelled")
        for model, machine, instance, token, status_ in self._run.store.rows(_MACHINES):
            state = (condition := json.loads(status_))["state"]
            if self._states.get((model, machine), state) != state:
                self._on_new_state(model, machine, token, condition)
            self._states[model, machine] = state
            server = self._run.cloud.servers.get(instance)
            if server and server.spec.token == token:
                for twin in self._run.cloud.launched_with(token):
                    twin.recorded = twin is server and state != "error"
            if state == "error":
                del self._launches[model, machine]
        self._run.rollout_checks.on_commit()
        if self._run.is_watched:
            self._check_revisions(process)

    def _check_revisions(self, process):
        """No status may change while a user's long poll for a change would still be held."""
        with process.undisturbed(), process.engine.controller() as scope:
            for uuid, name in self._run.users.models():
                shown = status(model := scope.model(uuid), Status())
                shown.pop("controller", None)  # the time
                offers = offers_digest({s.name: saas_status(model, s) for s in model.find(Saas)})
                poll, before = self._shown.get(uuid, (AwaitChange(), {}))
                self._shown[uuid] = AwaitChange(model.revision, offers=offers), shown
                changed = differences(before, shown)
                is_told = not changed or await_change(model, poll) is True
                self.require(is_told, "announcements", f"no watcher of {name} is told of {changed}")

    def _on_new_state(self, model, machine, token, condition):
        # One that was taken for vanished, which is judged below, is down until its next heartbeat.
        is_newly_down = condition["state"] == "down" and self._states[model, machine] != "error"
        agent = self._run.agents.of(model, machine)
        if is_newly_down and agent:
            self.require(agent.fell_silent, "presence", f"machine {machine} is down, but healthy")
        if condition["state"] == "stopped" and condition["message"].startswith("stopped"):
            self.require(not agent, "presence", f"machine {machine} is stopped, but runs")
        if "vanished" in condition["message"] and condition["state"] == "error":
            exists = any(each.recorded for each in self._run.cloud.launched_with(token))
            # Nothing tells a restored controller by how much the clock has stepped since.
            exists &= not (self._run.backups.restores and self._run.has_stepped)
            self.require(not exists, "presence", f"machine {machine} has vanished, but exists")

    def check_presence(self):
        """No machine stays up for long without its agent, unless the controller cannot hear."""
        run = self._run
        heard = {each.key for each in run.agents.living() if each.silent_until <= run.now}
        up = run.store.rows("SELECT model, id FROM machines WHERE up")
        self._unheard = {key: self._unheard.get(key, run.now) for key in up if key not in heard}
        for (_, machine), since in self._unheard.items():
            is_late = run.now - max(since, run.disturbed_at) > _NOTICED_WITHIN
            self.require(run.cluster.depth or not is_late, "presence", f"{machine} stays up")

    def before_restore(self):
        """A removed unit's lease has ended, even if the backup brings the unit back."""
        units = self._run.store.rows("SELECT model, name FROM units")
        self._leases = {
            key: until
            for key, until in self._leases.items()
            if key in units or key in self._forgotten
        }

    def on_restore(self):
        """What the backup does not know binds the controller no longer."""
        run = self._run
        self._launches.clear()
        self._states.clear()
        self._shown.clear()
        # An application that is deployed again under a forgotten one's name is another one.
        known = run.store.rows("SELECT model, name FROM applications")
        self._leases = {
            (model, unit): until
            for (model, unit), until in self._leases.items()
            if (model, application_of(unit)) in known
        }
        self._forgotten = set(self._leases) - set(run.store.rows("SELECT model, name FROM units"))
        for server in run.cloud.servers.values():
            server.used &= any(each.server is server for each in run.agents.installed())
            server.recorded = False

    def on_refusal(self, refusal, before):
        self.require(str(refusal).strip(), "reasons", "a refusal gives no cause")
        changed = [
            name for name, rows in self._run.store.contents().items() if rows != before[name]
        ]
        self.require(not changed, "refusals", f"a refusal changed {changed}")

    def on_launch(self, process, spec):
        """Only the cloud's lateness, or a pause, excuses a second instance."""
        if not process.is_member:
            return
        machine, (*_, listed) = (spec.model_uuid, spec.machine), process.jobs.values()
        cloud = self._run.cloud
        for server in cloud.servers.values():
            if (
                server.machine == machine
                and server in listed
                and not self._run.backups.is_forgotten(server)
            ):
                resumed = cloud.idempotent or server.instance.state == "incomplete"
                self.require(
                    resumed and server.spec.token == spec.token,
                    "one instance",
                    f"machine {spec.machine} is launched again beside {server.instance.id}",
                )
        self._launches[machine] += 1
        self.require(
            self._launches[machine] <= MAX_ATTEMPTS + 1 + len(cloud.zones),
            "bounded attempts",
            f"machine {spec.machine} is launched {self._launches[machine]} times",
        )

    def on_release(self, server):
        wanted = "SELECT 1 FROM machines WHERE model = ? AND id = ? AND life = 'alive'"
        self.require(
            not (
                (server.used or server.recorded) and self._run.store.rows(wanted, *server.machine)
            ),
            "one instance",
            f"{server.instance.id} is released while machine {server.spec.machine} needs it",
        )

    def on_lease(self, model, unit, until):
        units = self._run.store.column("SELECT name FROM units WHERE model = ?", model)
        for other in [*units, *(name for uuid, name in sorted(self._forgotten) if uuid == model)]:
            if other != unit and application_of(other) == application_of(unit):
                sure = self._leases.get((model, other), 0) > self._run.now
                self.require(not sure, "one leader", f"{unit} and {other} both lead")
        self._leases[model, unit] = until

    def on_lease_lost(self, model, unit):
        """It has resigned, or its machine has been powered off."""
        self._leases.pop((model, unit), None)

    def check_store(self):
        """Every row reads back as its type, and status explains all that waits or has failed."""
        with self._run.cluster.inspection() as scope:
            for name, rows in self._run.store.contents().items():
                if rows:
                    scope.session.connection.execute(metadata.tables[name].select()).all()
            for uuid, _ in self._run.users.models():
                self._check_reasons("status", status(scope.model(uuid), Status()))

    def _check_reasons(self, path, document):
        if "current" in document:
            explained = document["current"] in _NEED_NO_REASON or document.get("message")
            self.require(explained, "reasons", f"{path} is {document['current']} for no reason")
        for key, value in document.items():
            if isinstance(value, dict):
                self._check_reasons(f"{path}.{key}", value)

    def unconverged(self):
        """The first way in which the cloud and the models are not yet as they should end."""
        return next(self._differences(), None)

    def _differences(self):
        cloud = self._run.cloud
        yield from (f"a launch for {spec.machine} is in flight" for _, spec in cloud.in_flight)
        held = {(*each.machine, name, each.spec.token) for name, each in cloud.servers.items()}
        query = "SELECT model, id, instance_id, token FROM machines WHERE NOT hosted"
        owned = set(self._run.store.rows(query))
        yield from (f"machine {each[1]} has no instance" for each in sorted(owned - held, key=str))
        yield from (f"{each[2]} is leaked" for each in sorted(held - owned))
        for agent in self._run.agents.living():
            if agent.fell_silent or agent.silent_until > self._run.now:
                yield f"agent {agent.key[1]} is silent"
        for rollout in self._run.rollout_checks.unfinished():
            yield f"the rollout of {rollout.application} is {rollout.state}: {rollout.message}"
        volumes = {}
        with self._run.cluster.inspection() as scope:
            for uuid, _ in self._run.users.models():
                yield from self._model_differences(scope.model(uuid))
                volumes |= _volumes_of(scope.model(uuid))
        for name in sorted(
            (volumes.keys() | cloud.volumes.keys()) - self._run.backups.lost_volumes
        ):
            if name not in volumes:
                yield f"the volume {name} is leaked"
            elif volumes[name] != cloud.volumes.get(name):
                yield f"the volume {name} is on {cloud.volumes.get(name)}, not {volumes[name]}"

    def _model_differences(self, model):
        progress = await_settled(model, AwaitSettled())
        progress = getattr(progress, "reply", progress)
        yield from (*progress.failures, *progress.pending)
        for machine in model.find(Machine, parent=None):
            server = self._run.cloud.servers[machine.instance_id]
            if not server.used:
                yield f"the agent of machine {machine.id} is not on its instance"
            if server.ingress != set(ingress_of(model, machine.id)):
                yield f"the firewall of machine {machine.id} is stale"
        for machine in model.pluck(Machine, lambda m: m.id):
            if not self._run.agents.of(model.record.uuid, machine):
                yield f"machine {machine} has no agent"
        for name in model.pluck(Application, lambda a: a.name, leader=None):
            if model.exists(Unit, application=name):
                yield f"{name} has no leader"


def differences(old, new, path=""):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{path}: {old} -> {new}"]
    pairs = ((key, old.get(key), new.get(key)) for key in old | new)
    return [line for key, *values in pairs for line in differences(*values, f"{path}.{key}")]


def _volumes_of(model):
    instances = dict(model.pluck(Machine, lambda m: (m.id, m.instance_id)))
    return {volume_name(model, each): instances.get(each.machine) for each in model.find(Storage)}
