"""What users ask for: requests drawn at random, many of them refused, and the cures for errors."""

from contextlib import suppress

from grigri.controller.auth.authentication import OWNER
from grigri.domain.errors import GrigriError, NotFound
from grigri.domain.rollouts.policy import MOVING
from grigri.wire.applications import (
    AddUnits,
    Deploy,
    Integrate,
    Refresh,
    RemoveApplications,
    RemoveRelation,
    RemoveUnits,
    Resolve,
    SetConfig,
)
from grigri.wire.machines import (
    AddMachines,
    Audit,
    RemoveMachines,
    RetryProvisioning,
    StartMachines,
    StopMachines,
)
from grigri.wire.models import AddModel, DestroyModel, SetModelConfig
from grigri.wire.networks import Expose, Unexpose
from grigri.wire.secrets import RevokeSecret
from tests.simulation.charm_users import charm_requests
from tests.simulation.nodes import OUTAGES
from tests.simulation.rollout_users import cure_for
from tests.simulation.store import BOOT_TIMEOUT

_MOST_MACHINES = _MOST_UNITS = 3
_MACHINES = """SELECT id, life, hostname, json_extract(status, '$.state')
    FROM machines WHERE model = ?"""
_FAILED_UNITS = """SELECT DISTINCT a.name, digest FROM units AS u
    JOIN applications AS a ON (a.model, a.name) = (u.model, u.application)
    JOIN charms AS c ON (c.model, c.url) = (a.model, a.charm)
    WHERE u.model = ? AND failure IS NOT NULL"""
_PAIRS = (("web", "db"), ("sidecar", "web"), ("sidecar", "plain"), ("sidecar", "db"))


class Users:
    def __init__(self, run):
        self._run, self._random = run, run.random
        self.have_revoked = False  # a secret, whose readers then follow it no longer

    def send(self, request, model="default"):
        """Returns whether it was answered."""
        run = self._run
        run.note(f"user, in {model}: {request}")
        self.have_revoked |= isinstance(request, RevokeSecret)
        run.cluster.awake()  # so that a restart is not taken for the request's doing
        before = run.store.contents()
        try:
            run.cluster.call(request, OWNER, model, resend=False)
        except OUTAGES:
            return False
        except GrigriError as refusal:
            run.note(f"refused: {refusal}")
            run.invariants.on_refusal(refusal, before)
        return True

    def audit(self, model="controller"):
        """It is no single transaction, so it may stop half-way."""
        self._run.note(f"user, in {model}: audit --fix")
        with suppress(*OUTAGES, NotFound):
            self._run.cluster.call(Audit(fix=True), OWNER, model, resend=False)

    def insist(self, request, model="default"):
        """Send it again, unless it was done before its node was killed."""
        revisions = "SELECT revision FROM models"
        before = self._run.store.rows(revisions)
        while not self.send(request, model) and self._run.store.rows(revisions) == before:
            pass

    def models(self):
        return self._run.store.rows(
            "SELECT uuid, name FROM models WHERE name != 'controller' ORDER BY name"
        )

    def act(self, *, about_charms=False):
        if not self.models() or self._random.random() < 0.04:
            self.send(AddModel("other", config=BOOT_TIMEOUT))
        uuid, model = self._random.choice(self.models() or [("", "other")])
        if self._maybe(0.07):
            self.audit(model)
            return
        machines, units, applications = (
            self._run.store.column(f"SELECT {key} FROM {table} WHERE model = ? ORDER BY 1", uuid)
            for key, table in (("id", "machines"), ("name", "units"), ("name", "applications"))
        )
        choices = []
        if len(machines) < _MOST_MACHINES and len(units) < _MOST_UNITS:
            choices += self._additions(machines, applications)
        if machines or applications:
            choices += self._changes(applications) + self._removals(machines, units, applications)
        if machines:
            choices += self._switches(machines)
        if own := [name for name in applications if name in self._run.store.versions]:
            weighted = charm_requests(self._run, uuid, own, units)
            choices += [(weight * (3 if about_charms else 0.3), each) for weight, each in weighted]
        weights, requests = zip(*choices, strict=True)
        self.send(self._random.choices(requests, weights)[0], model)

    def _one(self, names, missing):
        return self._random.choice(names) if names and self._random.random() < 0.95 else missing

    def _maybe(self, chance=0.5):
        return self._random.random() < chance

    def _additions(self, machines, applications):
        choice, machine = self._random.choice, self._one(machines, "9")
        places = (None, None, None, "lxd", f"lxd:{machine}", "zone=a", choice(("kvm", "rack=1")))
        to = tuple(filter(None, [choice((*places, machine, machine))]))
        name = choice(("plain", "db", "db", "web", "web", "disk", "sidecar"))
        deploy = Deploy(
            self._run.store.charms[name],
            num_units=None if name == "sidecar" else choice((1, 1, 2)),
            to=() if name == "sidecar" else (*to, "9") if self._maybe(0.05) else to,
            storage={"data": "gce,1G"} if name == "disk" else {},
        )
        return [
            (8, deploy),
            (4, AddMachines(choice(places))),
            (3 * bool(applications), AddUnits(self._one(applications, "none"), to=to)),
        ]

    def _changes(self, applications):
        choice, exposed = self._random.choice, self._one(applications, "web")
        pairs = [pair for pair in _PAIRS if set(pair) <= set(applications)]
        pair = self._one(pairs, _PAIRS[0])
        return [
            (8 if pairs else 0.3, Integrate(*pair)),
            (2 * bool(pairs), RemoveRelation(pair, force=self._maybe())),
            (1, SetConfig("plain", {"note": "new", "size": choice((2, 3, "many"))})),
            (1, SetModelConfig({"ssh-allow": choice(("10.0.0.0/8", "10.1.0.0/16", "nowhere"))})),
            (4 if "web" in applications else 0.3, choice((Expose, Expose, Unexpose))(exposed)),
            (1, SetModelConfig({"automatically-retry-hooks": False})),
            (1, RetryProvisioning(all=True)),
            (0.5, Resolve(all=True, retry=self._maybe())),
        ]

    def _switches(self, machines):
        chosen = self._one(machines, "9"), self._one(machines, "9")
        has_stopped = self._run.store.rows("SELECT 1 FROM machines WHERE stopped_by != ''")
        return [
            (4, StopMachines(chosen, force=self._maybe(0.2))),
            (8 if has_stopped else 0.5, StartMachines(chosen)),
        ]

    def _removals(self, machines, units, applications):
        force = self._maybe()
        no_wait = self._maybe(0.3)
        how = {"force": force, "no_wait": no_wait, "destroy_storage": self._maybe()}
        return [
            (3, RemoveMachines((self._one(machines, "9"),), force, force and no_wait)),
            (2 * bool(units), RemoveUnits((self._one(units, "none/0"),), **how)),
            (1, RemoveApplications((self._one(applications, "none"),), **how)),
            (0.7, DestroyModel(force, self._maybe(0.8), no_wait=force and no_wait)),
        ]

    def cure_errors(self):
        """Do what status advises. Nothing that merely waits gets any help."""
        for uuid, model in self.models():
            for machine, *condition in self._run.store.rows(_MACHINES, uuid):
                if cure := self._cure_for(uuid, machine, *condition):
                    self.send(cure, model)
            rollouts = [
                each for each in self._run.rollout_checks.unfinished() if each.model == uuid
            ]
            if stopped := [each for each in rollouts if each.state not in MOVING]:
                self._run.rollout_checks.check_reasons()
                self.send(cure_for(self._run, stopped[0]), model)
            elif not rollouts:
                self._cure_units(uuid, model)
        if any(map(self._run.backups.is_forgotten, self._run.cloud.servers.values())):
            self.audit()

    def _cure_units(self, uuid, model):
        store = self._run.store
        for name, digest in (failed := store.rows(_FAILED_UNITS, uuid)):
            if digest in store.broken:
                self.send(Refresh(name, store.versions[name][2], force_units=self._maybe()), model)
        if failed:
            self.send(Resolve(all=True, retry=self._maybe()), model)

    def _cure_for(self, uuid, machine, life, has_run, state):
        removal = RemoveMachines((machine,), force=True)
        if life == "alive" and state == "error":
            return removal if has_run else RetryProvisioning((machine,))
        is_off = any(
            each.key == (uuid, machine) and (each.is_off or each.server.is_off)
            for each in self._run.agents.installed()
        )
        if is_off and life == "alive" and state in ("stopped", "down"):
            return StartMachines((machine.partition("/")[0], machine))
        is_lost = has_run and not self._run.agents.of(uuid, machine)
        if is_lost and (
            life == "dying" or (state in ("down", "stopped") and self._run.backups.restores)
        ):
            return removal  # Its units can never run their last hooks.
        return None
