"""`audit`: compares the cloud's instances and volumes with the model's machines and storage.

The instance poller makes the same comparison and fixes the same faults by itself, except for
instances whose launch the store has no record of. Only a user's `--fix` releases those.
Volumes are only reported, as nothing but a request that names storage destroys it.
"""

import time
from dataclasses import replace

from grigri.clouds.protocol import Cloud, HasVolumes
from grigri.controller.engine import Call
from grigri.controller.timeouts import CALL_SECONDS, with_timeout
from grigri.controller.workers.comparison import Comparison, Pairing, Stray, compare
from grigri.controller.workers.failures import cause_of
from grigri.controller.workers.instance_poller import observe
from grigri.controller.workers.releasing import release_and_wait
from grigri.domain.errors import Interrupted
from grigri.operations.change_history.entries import add_entry
from grigri.operations.dry_run.lines import Line
from grigri.operations.job_failures import retry_at_cloud
from grigri.operations.route import route
from grigri.operations.storage.views import known_volumes, volume_name
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.storage import Storage
from grigri.wire.machines import Audit, AuditReport, Finding

_RELEASE_SECONDS = 20.0


# It sees, and can release, instances that belong to no model.
@route(access="superuser", writes=True, command_set=None)
def audit(call: Call, request: Audit) -> AuditReport:
    with call.engine.model(call.model) as model:
        sites = model.pluck(Machine, lambda m: m.site, hosted=False)
        own_site = model.record.site
        bindings = model.find(CloudBinding, name={own_site, *sites})
    findings, instances = [], 0
    for binding in bindings:
        try:
            cloud = call.engine.cloud(binding.spec)
            found = _of_model(compare(call.engine, cloud, binding.name), call.model)
        except Interrupted:
            raise
        except Exception as error:
            detail = f"cannot list the instances of {binding.spec.name}: {cause_of(error)}"
            findings.append(Finding("unlisted", "", "", detail))
            continue
        launched = [each for each in found.pairings if each.machine.instance_id]
        instances += sum(not each.vanished for each in launched) + len(found.strays)
        findings += _fix(call, cloud, found) if request.fix else map(_finding, found.strays)
        findings += [_missing(each) for each in launched if _is_missed(call, each)]
        if binding.name == own_site and isinstance(cloud, HasVolumes):
            findings += _compare_volumes(call, cloud, binding.spec.name)
        with call.engine.controller(writes=True) as scope:
            retry_at_cloud(scope, binding.name)
    return AuditReport(len(sites), instances, findings)


def _compare_volumes(call: Call, cloud: HasVolumes, cloud_name: str) -> list[Finding]:
    """The store is read before and after the listing, so a change in between is no finding."""
    known_before, kept_before = _recorded_volumes(call)
    try:
        listed = set(with_timeout(CALL_SECONDS, lambda: cloud.volumes().names()))
    except Interrupted:
        raise
    except Exception as error:
        detail = f"cannot list the volumes of {cloud_name}: {cause_of(error)}"
        return [Finding("unlisted", "", "", detail)]
    known, kept = _recorded_volumes(call)
    detail = "no storage has it; restore a later backup, or delete it from the cloud by hand"
    unknown = sorted(listed - known_before - known)
    findings = [Finding("unknown-volume", name, "", detail) for name in unknown]
    for name in sorted((kept_before.keys() & kept.keys()) - listed):
        detail = f"the volume of storage {kept[name].id} is gone, or was never made"
        findings.append(Finding("missing-volume", name, kept[name].machine or "", detail))
    return findings


def _recorded_volumes(call: Call) -> tuple[set[str], dict[str, Storage]]:
    """The names of all the controller's, and by name those that this model counts on."""
    with call.engine.controller() as scope:
        model = scope.model(call.model)
        kept = (each for each in model.find(Storage, at_rest=True, fate="keep") if each.is_volume)
        return known_volumes(scope), {volume_name(model, each): each for each in kept}


def _of_model(found: Comparison, uuid: str) -> Comparison:
    """What no machine wants is every model's concern."""
    return Comparison(
        [each for each in found.pairings if each.model == uuid],
        [each for each in found.strays if each.kind != "duplicate" or each.model == uuid],
    )


def _fix(call: Call, cloud: Cloud, found: Comparison) -> list[Finding]:
    """The strays share one wait."""
    for pairing in found.pairings:
        observe(call.engine, pairing)  # first, as a stray may be the instance on record
    deadline = time.monotonic() + _RELEASE_SECONDS
    findings = [_release(cloud, stray, deadline - time.monotonic()) for stray in found.strays]
    _record(call, found, findings)
    return findings


def _record(call: Call, found: Comparison, findings: list[Finding]) -> None:
    """The model's readers are not told which instances were not the model's."""
    released = [(s, each) for s, each in zip(found.strays, findings, strict=True) if each.fixed]
    with call.engine.model(call.model, writes=True) as model:
        lines = [
            Line(_missing(each).fix, each.machine)
            for each in found.pairings
            if each.vanished
            and not each.machine.failed
            and model.exists(Machine, id=each.machine.id, failed=True)
        ]
        own = [each for stray, each in released if stray.model == call.model]
        lines += (Line(each.fix, each) for each in own)
        if others := len(released) - len(own):
            lines.append(Line(f"release stray instances that are not this model's: {others}"))
        if lines:
            add_entry(model, call.user, Audit.route(), lines)


def _release(cloud: Cloud, stray: Stray, seconds: float) -> Finding:
    """It is fixed only once the cloud has let go of it."""
    finding = _finding(stray)
    if finding.kind == "undecided":
        return finding
    try:
        release_and_wait(cloud, stray.instance, seconds)
    except Exception as error:
        return replace(finding, detail=f"not released yet: {cause_of(error)}")
    return replace(finding, fixed=True)


def _finding(stray: Stray) -> Finding:
    finding = Finding(stray.kind, stray.instance.id, stray.machine, stray.reason)
    return finding if stray.verdict == "release" else replace(finding, kind="undecided")


def _is_missed(call: Call, pairing: Pairing) -> bool:
    """Its instance may have been released on purpose while the cloud was listed."""
    if not pairing.vanished:
        return False
    with call.engine.model(call.model) as model:
        machine = pairing.machine
        return model.exists(Machine, id=machine.id, token=machine.token, life="alive")


def _missing(pairing: Pairing) -> Finding:
    machine = pairing.machine
    removal = f"grigri remove-machine --force {machine.id}"
    detail = f"the cloud no longer has it; '{removal}' destroys the machine and its units"
    return Finding("missing", machine.instance_id or "", machine.id, detail)
