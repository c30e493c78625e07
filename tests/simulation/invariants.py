"""What must hold at every moment, and what must come to hold once the faults have stopped."""

import logging
from collections import Counter

from grigri.controller.handlers.documents import status
from grigri.domain.names import application_of
from grigri.operations.machines.launches import MAX_ATTEMPTS
from grigri.operations.networking.firewalls import ingress_of
from grigri.operations.status.settling import await_settled
from grigri.operations.storage.views import volume_name
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage
from grigri.store.tables import metadata
from grigri.wire.status import AwaitSettled, Status
from tests.simulation.cloud import ProviderBug
from tests.simulation.nodes import OUTAGES

_MACHINES = "SELECT model, id, instance_id, token, json_extract(status, '$.state') FROM machines"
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
        self._leases = {}  # by model and unit: until when it is sure that it leads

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
        if process.fence and not process.handing_over:
            self.require(process.is_member, "fencing", f"node {process.node} commits when expelled")
        for model, machine, instance, token, state in self._run.store.rows(_MACHINES):
            server = self._run.cloud.servers.get(instance)
            if server and server.spec.token == token:
                for twin in self._run.cloud.launched_with(token):
                    twin.recorded = twin is server and state != "error"
            if state == "error":
                del self._launches[model, machine]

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
            if server.machine == machine and server in listed:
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
        for other in units:
            if other != unit and application_of(other) == application_of(unit):
                sure = self._leases.get((model, other), 0) > self._run.now
                self.require(not sure, "one leader", f"{unit} and {other} both lead")
        self._leases[model, unit] = until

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
        volumes = {}
        with self._run.cluster.inspection() as scope:
            for uuid, _ in self._run.users.models():
                yield from self._model_differences(scope.model(uuid))
                volumes |= _volumes_of(scope.model(uuid))
        for name in sorted(volumes.keys() | cloud.volumes.keys()):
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
        for name in model.pluck(Application, lambda a: a.name, leader=None):
            if model.exists(Unit, application=name):
                yield f"{name} has no leader"


def _volumes_of(model):
    instances = dict(model.pluck(Machine, lambda m: (m.id, m.instance_id)))
    return {volume_name(model, each): instances.get(each.machine) for each in model.find(Storage)}
