"""What is wrong with a machine, or with the host that it waits for."""

from collections.abc import Callable
from dataclasses import replace

from grigri.domain.errors import GrigriError
from grigri.operations.agents.refusals import TOO_MANY_AGENTS
from grigri.operations.agents.upgrades import UPGRADE_FAILED, UPGRADE_WAITING
from grigri.operations.machines.instances import POWERED_OFF
from grigri.operations.machines.stopped import is_refused, start_command
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import SHUTTING_DOWN, Machine
from grigri.wire.why import Link

LOSES_DISKS = "It destroys the machine, with its units and all data on its own disks."


def machine_chain(read: Callable[[str], Machine], machine: Machine) -> list[Machine]:
    """The machine, then its host if that is what keeps it from running."""
    is_own = machine.power in SHUTTING_DOWN  # Its host waits for it.
    if machine.parent and not (machine.up or is_own) and not (host := read(machine.parent)).up:
        return [machine, host]
    return [machine]


def machine_cause(model: ModelScope, chain: list[Machine]) -> RootCause | None:
    root, links = chain[-1], tuple(map(machine_link, chain))
    name, message = f"{links[-1].kind} {root.id}", root.status.message
    if root.failed:
        advice, cures = _after_failure(root), (f"grigri {machine_cure(root)}",)
        return RootCause(
            "error",
            f"{name} failed: {message}",
            links,
            name="machine-failed",
            advice=advice,
            cures=cures,
        )
    if root.life == "alive" and root.power != "on" and (root.is_halted or not root.up):
        return _power_cause(name, root, links)
    if root.life == "alive" and root.instance_status.state == "stopped":
        return _stopped_cause(model, name, root, links)
    if message.startswith(TOO_MANY_AGENTS):
        advice = "Nothing is wrong with the machine, and its agent comes back by itself."
        summary = f"{name} is {root.status.state}: {message}"
        return RootCause("error", summary, links, name="machine-down", advice=advice)
    if root.status.state == "down":
        advice = (
            "Start the machine or fix its network, and its agent comes back by itself. If it is "
            f"gone for good, use this command. {LOSES_DISKS}"
        )
        cures = (f"grigri remove-machine --force {root.id}",)
        return RootCause(
            "error",
            f"{name} is down: {message}",
            links,
            name="machine-down",
            advice=advice,
            cures=cures,
        )
    if root.life == "dying":
        summary = f"{name} is being removed" + ("" if root.up else f": {message}")
        return RootCause("waiting", summary, links, name="removal-pending")
    if not root.up:
        return RootCause(
            "waiting", f"{name} is starting: {message}", links, name="machine-starting"
        )
    if root.warning:
        return RootCause(
            "warning",
            f"{name}: {root.warning}",
            links,
            name="machine-warning",
            advice=_after_warning(root),
        )
    return None


def _power_cause(name: str, machine: Machine, links: tuple[Link, ...]) -> RootCause:
    """One that is off is reached only from a removal that waits for it."""
    summary = f"{name} is {machine.status.message}"
    if machine.power == "off":
        start = (start_command(machine),)
        return RootCause("blocked", summary, links, name="removal-pending", cures=start)
    if is_refused(machine):
        undo = "start" if machine.is_halted else "stop"
        advice = f"Fix that, or give it up with 'grigri {undo}-machine {machine.id}'."
        return RootCause("error", summary, links, name="power-refused", advice=advice)
    if not machine.is_halted:
        return RootCause("waiting", summary, links, name="machine-starting")
    advice = (
        f"If it is stuck, 'grigri stop-machine --force {machine.id}' cuts its power, and can "
        "lose what is not yet on disk."
    ) * (machine.power != "killing")
    return RootCause("waiting", summary, links, name="machine-stopping", advice=advice)


def _stopped_cause(
    model: ModelScope, name: str, machine: Machine, links: tuple[Link, ...]
) -> RootCause:
    """It was not `stop-machine` that did it."""
    words, instance = machine.instance_status.message, f"the instance {machine.instance_id}"
    is_off = words.startswith(POWERED_OFF)
    summary = f"{name} is {words}" if is_off else f"{name} is not running: {words}"
    cause = RootCause("error", summary, links, name="machine-not-running")
    if is_off and _can_start(model, machine):
        advice = f"Its disks are kept. Keep it off with 'grigri stop-machine {machine.id}', or run:"
        return replace(cause, advice=advice, cures=(start_command(machine),))
    where = f"on machine {machine.parent}" if machine.hosted else "with its cloud's own tools"
    advice = f"{'Power on' if is_off else 'Resume'} {instance} {where}. Its disks are kept"
    return replace(cause, advice=f"{advice}, and its agent comes back by itself.")


def _can_start(model: ModelScope, machine: Machine) -> bool:
    if machine.runs_controller or not machine.hostname:
        return False
    try:
        return machine.hosted or model.context.can_stop(model.one(CloudBinding, machine.site).spec)
    except GrigriError:  # Its provider cannot be loaded, which the poller's job reports.
        return False


def machine_link(machine: Machine) -> Link:
    kind = "container" if machine.parent else "machine"
    return Link(machine.id, kind, machine.status.state, machine.status.message)


def machine_cure(failed: Machine) -> str:
    """The command for a machine in error. Only force cuts short a release's pause."""
    if failed.life == "dying" or failed.hostname:
        return f"remove-machine --force {failed.id}"
    return f"retry-provisioning {failed.id}"


def _after_failure(machine: Machine) -> str:
    if machine.life == "dying":
        return (
            "Fix that first. It is tried again by itself, or at once by this command. "
            + LOSES_DISKS
        )
    if machine.hostname:
        return (
            "It has run before, so it cannot be launched again. If it cannot be fixed in its "
            f"cloud, use this command, and add units anew. {LOSES_DISKS}"
        )
    if "cloudinit-userdata" in machine.status.message:
        return "Correct the model's cloudinit-userdata first: a new launch reads it afresh."
    if machine.instance_id:
        return "Its instance did not finish booting. Fix that first: a retry replaces it."
    return "Fix that first, or the launch fails in the same way."


def _after_warning(machine: Machine) -> str:
    if machine.troubles.keys() & {UPGRADE_FAILED, UPGRADE_WAITING}:
        return "Its workloads run, but it takes no new work until its agent has upgraded itself."
    if not machine.boot_warning:
        return "The machine runs without it until the cause is fixed."
    return (
        "The machine runs, and its user data does not run again. Read /var/log/grigri-*.log on "
        "it, do there what was missed, and correct cloudinit-userdata for later machines."
    )
