"""What is wrong with a machine, or with the host that it waits for."""

from collections.abc import Callable

from grigri.operations.agents.upgrades import UPGRADE_FAILED, UPGRADE_WAITING
from grigri.operations.machines.instances import POWERED_OFF
from grigri.operations.scope import ModelScope
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.machines import Machine
from grigri.wire.why import Link

LOSES_DISKS = "It destroys the machine, with its units and all data on its own disks."


def machine_chain(read: Callable[[str], Machine], machine: Machine) -> list[Machine]:
    """The machine, then its host if that is what keeps it from running."""
    if machine.parent and not machine.up and not (host := read(machine.parent)).up:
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
    if root.life == "alive" and root.instance_status.state == "stopped":
        return _stopped_cause(model, name, root, links)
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


def _stopped_cause(
    model: ModelScope, name: str, machine: Machine, links: tuple[Link, ...]
) -> RootCause:
    """It has no command: its disks are whole, and only its cloud can start it."""
    words, instance = machine.instance_status.message, f"the instance {machine.instance_id}"
    if words.startswith(POWERED_OFF):
        summary, advice = f"{name} is {words}", f"Power on {instance}"
    else:
        summary, advice = f"{name} is not running: {words}", f"Resume {instance}"
    if machine.hosted:
        advice += f" on machine {machine.parent}"
    elif model.cloud_binding.spec.type == "local":
        advice += (
            " by ending the controller's process (the pid in 'grigri show-controller'), which the "
            "next command starts again"
        )
    else:
        advice += " with its cloud's own tools"
    advice += ". Its disks are kept, and its agent comes back by itself."
    return RootCause("error", summary, links, name="machine-not-running", advice=advice)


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
