"""What is wrong with a machine, or with the host that it waits for."""

from grigri.operations.scope import ModelScope
from grigri.store.records.machines import Machine
from grigri.wire.why import Cause, Link


def machine_chain(model: ModelScope, machine: Machine) -> list[Machine]:
    """The machine, then its host if that is what keeps it from running."""
    if machine.parent and not machine.up and not (host := model.one(Machine, machine.parent)).up:
        return [machine, host]
    return [machine]


def machine_cause(chain: list[Machine]) -> Cause | None:
    root, links = chain[-1], tuple(map(_link, chain))
    name, message = f"{links[-1].kind} {root.id}", root.status.message
    if root.failed:
        advice, cures = _after_failure(root)
        return Cause("error", f"{name} failed: {message}", links, advice=advice, cures=cures)
    if root.status.state == "down":
        advice = (
            "Start the machine or mend its network, and its agent comes back by itself. If it is "
            f"gone for good, 'remove-machine --force {root.id}' removes it with its units."
        )
        return Cause("error", f"{name} is down: {message}", links, advice=advice)
    if root.life == "dying":
        return Cause("waiting", f"{name} is being removed", links)
    if not root.up:
        return Cause("waiting", f"{name} is starting: {message}", links)
    if root.warning:
        return Cause("warning", f"{name}: {root.warning}", links, advice=_after_warning(root))
    return None


def _link(machine: Machine) -> Link:
    kind = "container" if machine.parent else "machine"
    return Link(machine.id, kind, machine.status.state, machine.status.message)


def _after_failure(machine: Machine) -> tuple[str, tuple[str, ...]]:
    if machine.life == "dying":
        return "Mend that, then ask again.", (f"grigri remove-machine --no-prompt {machine.id}",)
    if machine.hostname:
        advice = "It has run before, so it cannot be launched again. Remove it and add units anew."
        return advice, (f"grigri remove-machine --force --no-prompt {machine.id}",)
    retry = f"grigri retry-provisioning {machine.id}"
    if "cloudinit-userdata" in machine.status.message:
        advice = "Correct the model's cloudinit-userdata first: a new launch reads it afresh."
        return advice, (retry,)
    if machine.instance_id:
        advice = "Its instance did not finish booting. Mend that first: a retry replaces it."
        return advice, (retry,)
    return "Mend that first, or the launch fails in the same way.", (retry,)


def _after_warning(machine: Machine) -> str:
    if not machine.boot_warning:
        return "The machine runs without it until the cause is mended."
    return (
        "The machine runs, and its user data does not run again. Read /var/log/grigri-*.log on "
        "it, do there what was missed, and correct cloudinit-userdata for later machines."
    )
