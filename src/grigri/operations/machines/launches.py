"""Provisioning steps: each state change that the provisioner commits for a machine.

A launch token is stored before the provider hears of it. A token that is given up is retired, so
that the instance poller releases whatever appears under it later. Attempts are counted before they
are made, so even a launch that kills the controller is not retried for ever.
"""

import uuid
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from grigri.domain.errors import Conflict, failing_to
from grigri.domain.times import parse_duration
from grigri.operations.agents.leadership import LEASE_SECONDS
from grigri.operations.machines import manual_hosts
from grigri.operations.machines.stopped import require_running
from grigri.operations.models.logs import write_log
from grigri.operations.removal.removal import delete_machine
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import set_machine_status
from grigri.retry import backoff
from grigri.store.records.applications import Unit
from grigri.store.records.jobs import Job
from grigri.store.records.machines import KeptInstance, Machine, RetiredToken
from grigri.store.records.nodes import Node
from grigri.store.tables import columns
from grigri.wire.machines import RetryProvisioning
from grigri.wire.requests import Outcome

MAX_ATTEMPTS = 5
_FIRST_DELAY = 1.0
_LONGEST_DELAY = 300.0
_LONGEST_POLL = 30.0
_NOT_RELEASED = "cannot release its instance, and will try again"


def is_free_to_release(model: ModelScope, machine: Machine) -> bool:
    return not model.exists(Unit, machine=machine.id) and not model.exists(
        Machine, parent=machine.id
    )


def keeps_instance(model: ModelScope, machine: Machine) -> bool:
    """Whether its instance outlasts it."""
    return machine.runs_controller or model.exists(KeptInstance, token=machine.token or "")


def wants_launch(machine: Machine) -> bool:
    waiting = machine.status.state == "pending" and machine.instance_id is None
    return machine.life == "alive" and waiting


def runs_unrecorded(machine: Machine) -> bool:
    """Whether its agent has been heard from an instance whose launch gave no reply."""
    unrecorded = machine.token is not None and machine.instance_id is None
    return machine.life == "alive" and unrecorded and bool(machine.hostname) and not machine.hosted


def record_unlisted(model: ModelScope, machine: Machine) -> None:
    """While its agent is heard the instance exists, whatever the provider says."""
    if not machine.up:
        record_failure(model, machine, "its instance has vanished from the cloud")


def wait_for_host(model: ModelScope, machine: Machine, host: Machine) -> None:
    failed = ", which failed" if host.status.state == "error" else ""
    reason = f"waiting for its host, machine {host.id}{failed}"
    if failed:
        reason += f": {host.status.message}"
    set_machine_status(model, machine, "pending", reason, instance=("pending", reason))


def wait_for_image(model: ModelScope, machine: Machine, progress: str) -> None:
    reason = f"waiting for the image of {machine.base}"
    set_machine_status(model, machine, "pending", reason, instance=("allocating", progress))


def wait_for_release(model: ModelScope, machine: Machine, progress: str) -> None:
    reason = "waiting for the cloud to take back the instance of an earlier launch"
    set_machine_status(model, machine, "pending", reason, instance=("allocating", progress))


def begin_attempt(
    model: ModelScope, machine: Machine, *, keep_token: bool, zones: Sequence[str] = ()
) -> Machine:
    """Count an attempt, and store the token and the zone that it will use."""
    if not keep_token or machine.token is None:
        machine = _retire_token(model, machine)
        zone = emptiest_zone(model, machine, zones)
        machine = model.update(machine, token=str(uuid.uuid4()), zone=zone)
    machine = model.update(machine, attempts=machine.attempts + 1)
    if machine.attempts > 1 or machine.full_zones:
        return machine  # Its status says why it is being retried.
    return set_machine_status(
        model, machine, "pending", "launching", instance=("allocating", "launching")
    )


def record_instance(
    model: ModelScope,
    machine: Machine,
    instance_id: str,
    addresses: Sequence[str],
    hardware: Mapping[str, str],
    status: tuple[str, str],
) -> Machine:
    machine = model.update(
        machine,
        instance_id=instance_id,
        provider_addresses=tuple(addresses),
        hardware=dict(hardware),
        zone=hardware.get("availability-zone", machine.zone),
        retry_at=0,
    )
    model.wake_machine(machine.id)
    write_log(model, "INFO", "provisioner", f"machine {machine.id} has the instance {instance_id}")
    state, message = machine.status.state, machine.status.message
    # Its boot script or its agent may have been heard from already.
    if state == "pending" and machine.life == "alive":
        machine = model.update(machine, boot_deadline=boot_deadline(model, machine))
        if not message.startswith("booting: "):
            message = "booting: waiting for the first word from the instance"
    return set_machine_status(model, machine, state, message, instance=status)


def record_transient_failure(model: ModelScope, machine: Machine, cause: str) -> Machine:
    if machine.attempts >= MAX_ATTEMPTS:
        return record_failure(model, machine, f"gave up after {MAX_ATTEMPTS} attempts: {cause}")
    reason = f"retrying, attempt {machine.attempts + 1} of {MAX_ATTEMPTS}: {cause}"
    return set_machine_status(
        model,
        machine,
        "pending",
        reason,
        instance=("allocating", reason),
        retry_at=model.now + _delay(machine.attempts),
    )


def record_full_zone(
    model: ModelScope, machine: Machine, zones: Sequence[str], cause: str
) -> Machine:
    """Go on to the next zone at once. Each is tried once, so this costs no attempt."""
    full = (*machine.full_zones, machine.zone)
    if set(zones) <= set(full):
        every = f"no room in any of the zones {', '.join(sorted(zones))}: " * (len(zones) > 1)
        return record_failure(model, machine, every + cause)
    reason = f"no room in zone {machine.zone}, so trying another: {cause}"
    return set_machine_status(
        model,
        _retire_token(model, machine),
        "pending",
        reason,
        instance=("allocating", reason),
        full_zones=full,
        attempts=machine.attempts - 1,
    )


def record_failure(model: ModelScope, machine: Machine, cause: str) -> Machine:
    """The machine is in error until a user retries it or removes it."""
    if machine.instance_id is None:
        machine = _retire_token(model, machine)
    return fail_machine(model, machine, cause, instance=("provisioning error", cause))


def fail_machine(
    model: ModelScope, machine: Machine, cause: str, instance: tuple[str, str] | None = None
) -> Machine:
    for container in model.pluck(Machine, lambda m: m.id, parent=machine.id):
        model.schedule("provision", container)  # so that it says why it waits
    if machine.power != "on":
        machine = model.update(machine, power="on", stopped_by="")
        model.wake_machine(machine.id)
        if machine.parent:
            model.wake_machine(machine.parent)
    return set_machine_status(model, machine, "error", cause, instance=instance, boot_deadline=None)


def cancel_boot_timeout(model: ModelScope, machine: Machine) -> None:
    """Its agent has reported, so the job that waits for its deadline would find nothing to do."""
    if machine.boot_deadline is not None and machine.boot_deadline > model.now:
        model.delete_where(Job, kind="provision", subject=machine.id, due=machine.boot_deadline)


def boot_deadline(model: ModelScope, machine: Machine) -> float:
    """One that has run before may never have stopped, and is heard only once in each lease."""
    seconds = parse_duration(model.config["boot-timeout"])
    return model.now + (max(seconds, LEASE_SECONDS) if machine.hostname else seconds)


def record_boot_timeout(model: ModelScope, machine: Machine) -> Machine:
    if machine.boot_deadline is None:
        return machine  # Its agent has just come up after all.
    if machine.power == "starting":  # It is being started again, and the power job reports on that.
        return model.update(machine, boot_deadline=None)
    limit = model.config["boot-timeout"]
    if machine.power == "booting":  # It has run before, and its agent may yet come back.
        cause = f"its agent did not connect within {limit} of its start"
        return set_machine_status(model, machine, "down", cause, power="on", boot_deadline=None)
    stage = machine.status.message.removeprefix("booting: ")
    cause = f"the agent did not connect within {limit}; the last boot stage was: {stage}"
    return fail_machine(model, machine, cause)


def is_being_released(machine: Machine) -> bool:
    return machine.instance_status.state == "stopping"


def record_releasing(model: ModelScope, machine: Machine, progress: str) -> Machine:
    """The cloud is taking its instance back. Why it failed to before stays on show."""
    state, message = machine.status.state, machine.status.message
    if not message.startswith(_NOT_RELEASED):
        state, message = "pending", f"waiting for the cloud to take its instance back: {progress}"
    waited = model.now - machine.instance_status.since if is_being_released(machine) else 0
    retry_at = model.now + min(max(waited / 4, _FIRST_DELAY), _LONGEST_POLL)
    return set_machine_status(
        model, machine, state, message, instance=("stopping", progress), retry_at=retry_at
    )


def record_release_failure(
    model: ModelScope, machine: Machine, cause: str, instance: tuple[str, str] | None = None
) -> Machine:
    """A release is never given up, as that would leak the instance."""
    attempts = machine.attempts + 1
    return set_machine_status(
        model,
        machine,
        "error" if attempts >= MAX_ATTEMPTS else "pending",
        f"{_NOT_RELEASED}: {cause}",
        instance=instance,
        attempts=attempts,
        retry_at=model.now + _delay(attempts),
    )


def record_release(model: ModelScope, machine: Machine) -> None:
    if manual_hosts.is_host(machine):
        manual_hosts.set_credential(model, machine, {})
    _retire_token(model, machine)
    delete_machine(model, model.one(Machine, machine.id))


@route(access="write", writes=True)
def retry_provisioning(model: ModelScope, request: RetryProvisioning) -> Outcome:
    machines = [model.machine(name) for name in dict.fromkeys(request.machines)]
    if request.all:
        machines = model.find(Machine, failed=True, life="alive", hostname="")
    for machine in machines:
        with failing_to(f"retry machine {machine.id}"):
            if machine.status.state != "error" or machine.life == "dying":
                raise Conflict("it is not in an error state")
            if machine.runs_controller and not model.exists(Node, id=machine.id, fence=0):
                raise Conflict("the controller runs on it")
            if machine.hostname:
                raise Conflict(
                    "it has run before, and a new launch would lose what its units kept there",
                    cure=f"destroy it and its data with 'grigri remove-machine --force "
                    f"{machine.id}', and add units anew",
                )
            if machine.parent:
                require_running(model.one(Machine, machine.parent))
            if manual_hosts.is_set_up_by_client(model, machine):
                raise Conflict(
                    "the controller has no login there", cure="remove it and add it again"
                )
        # An instance that never booted is not used again: its launch is retired with it.
        machine = _retire_token(model, machine)
        reason = "waiting to be launched"
        set_machine_status(
            model,
            machine,
            "pending",
            reason,
            instance=("pending", reason),
            attempts=0,
            retry_at=0,
            provider_addresses=(),
            boot_warning="",
            full_zones=(),
        )
        model.schedule("provision", machine.id)
    return model.outcome()


def _retire_token(model: ModelScope, machine: Machine) -> Machine:
    if machine.token is None:
        return machine
    model.insert(
        RetiredToken(machine.token, machine.site, model.record.uuid, machine.id, model.now)
    )
    if machine.hosted and machine.parent:
        model.wake_machine(machine.parent)
    return model.update(machine, errand="", token=None, instance_id=None, password_hash=None)


def _delay(attempts: int) -> float:
    return backoff(attempts, _FIRST_DELAY, _LONGEST_DELAY, factor=3)


def emptiest_zone(model: ModelScope, machine: Machine, zones: Sequence[str]) -> str:
    """The one with the fewest machines of its kind, then of the model. Full ones last."""
    if len(zones) < 2:
        return next(iter(zones), "")
    units, others = columns(Unit), columns(Machine).id != machine.id
    own = units.application.in_(model.pluck(Unit, lambda u: u.application, machine=machine.id))
    is_peer: sa.ColumnElement[bool] = model.exists_for(
        Unit, own, units.machine == columns(Machine).id
    )
    if machine.runs_controller:
        is_peer = columns(Machine).runs_controller.is_(True)

    def zone_load(zone: str) -> tuple[bool, int, int]:
        peers = model.count(Machine, others, is_peer, zone=zone, life="alive")
        everyone = model.count(Machine, others, zone=zone, life="alive")
        return zone in machine.full_zones, peers, everyone

    return min(zones, key=zone_load)
