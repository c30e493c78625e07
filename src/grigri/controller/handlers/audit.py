"""`audit`: compares the cloud's instances with the model's machines.

The instance poller fixes the same faults by itself, except for instances whose launch the store has
no record of. Only a user's `--fix` releases those.
"""

import time
from dataclasses import replace

from grigri.clouds.protocol import Cloud, Instance
from grigri.controller.engine import Call
from grigri.controller.workers.releasing import release_and_wait
from grigri.domain.errors import GrigriError
from grigri.operations.machines.instances import record_observation
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.route import route
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine, RetiredToken
from grigri.store.records.models import Model
from grigri.wire.machines import Audit, AuditReport, Finding

_RELEASE_SECONDS = 20.0


# It sees, and can release, instances that belong to no model.
@route(access="superuser", writes=True, command_set=None)
def audit(call: Call, request: Audit) -> AuditReport:
    with call.engine.model(call.model) as model:
        machines = model.find(Machine, hosted=False)
        bindings = model.find(
            CloudBinding, name={model.record.site, *(each.site for each in machines)}
        )
    findings, instances = [], 0
    for binding in bindings:
        cloud = call.engine.cloud(binding.spec)
        listed = cloud.instances()
        strays, owned = _classify(call, listed)
        instances += owned + len(strays)
        known = {instance.id: instance for instance in listed}
        findings += _fix(cloud, strays, known) if request.fix else strays
        for machine in machines:
            if machine.site == binding.name and machine.instance_id not in (None, *known):
                findings += _missing(call, machine, request.fix)
    return AuditReport(len(machines), instances, findings)


def _fix(cloud: Cloud, strays: list[Finding], known: dict[str, Instance]) -> list[Finding]:
    """A stray is fixed only once the cloud has let go of it. They share one wait."""
    deadline, findings = time.monotonic() + _RELEASE_SECONDS, []
    for finding in strays:
        try:
            release_and_wait(cloud, known[finding.instance], deadline - time.monotonic())
            findings.append(replace(finding, fixed=True))
        except GrigriError as error:
            findings.append(replace(finding, detail=f"not released yet: {error}"))
    return findings


def _classify(call: Call, listed: list[Instance]) -> tuple[list[Finding], int]:
    """The instances that no machine wants, and how many belong to this model's machines."""
    # Read after the listing: a token is stored before its instance can exist.
    with call.engine.controller() as scope:
        owners = {
            machine.token: (uuid, machine)
            for uuid in scope.pluck(Model, lambda m: m.uuid)
            for machine in scope.model(uuid).find(Machine)
        }
        retired = dict(scope.pluck(RetiredToken, lambda r: (r.token, r.machine)))
        ending = not scope.exists(Model, name=CONTROLLER_MODEL, life="alive")
    strays, owned = [], 0
    for instance in listed:
        uuid, machine = owners.get(instance.token, (None, None))
        if machine is None and instance.token in retired:
            detail = "its launch was given up, or its machine removed"
            strays.append(Finding("orphan", instance.id, retired[instance.token], detail))
        elif machine is None and ending:
            continue  # It may be the controller's own, whose record goes before its instance.
        elif machine is None:
            detail = "it is marked as this controller's, which has no record of its launch"
            strays.append(Finding("unknown", instance.id, "", detail))
        elif uuid == call.model and machine.instance_id in (None, instance.id):
            owned += 1
        elif uuid == call.model:
            detail = f"the machine's own instance is {machine.instance_id}"
            strays.append(Finding("duplicate", instance.id, machine.id, detail))
    return strays, owned


def _missing(call: Call, machine: Machine, fix: bool) -> list[Finding]:
    with call.engine.model(call.model, writes=fix) as model:
        if not model.exists(Machine, id=machine.id, token=machine.token, life="alive"):
            return []  # It was released on purpose while the cloud was listed.
        if fix:
            record_observation(model, machine, None)
    removal = f"grigri remove-machine --force {machine.id}"
    detail = f"the cloud no longer has it; '{removal}' destroys the machine and its units"
    return [Finding("missing", machine.instance_id or "", machine.id, detail)]
