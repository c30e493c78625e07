"""What is wrong with storage. No cure here destroys what a user has not already given up."""

from grigri.domain.names import application_of
from grigri.operations.status.why.causes import RootCause
from grigri.store.records.applications import Unit
from grigri.store.records.storage import Storage
from grigri.wire.why import Link


def storage_link(storage: Storage) -> Link:
    return Link(storage.id, "storage", storage.status.state, storage.status.message)


def storage_cause(storage: Storage, unit: Unit | None) -> RootCause:
    link = storage_link(storage)
    if link.state != "error":
        return RootCause(
            "waiting",
            f"storage {storage.id} is {link.state}: {link.message}",
            (link,),
            name="storage-pending",
        )
    advice, cures = _after_failure(storage, unit)
    summary = f"storage {storage.id} failed: {link.message}"
    return RootCause("error", summary, (link,), name="storage-failed", advice=advice, cures=cures)


def _after_failure(storage: Storage, unit: Unit | None) -> tuple[str, tuple[str, ...]]:
    if unit and unit.principal and not storage.retry_at:
        advice = (
            "This machine can never have it. The command removes the subordinate from every unit "
            "of its principal, which can destroy what it keeps on the others; then deploy it with "
            "other storage."
        )
        ends = f"{unit.application} {application_of(unit.principal)}"
        return advice, (f"grigri remove-relation {ends}",)
    advice = "Fix that first. It is tried again by itself within five minutes"
    if unit and unit.life == "alive" and storage.wanted:
        command = f"grigri attach-storage {unit.name} {storage.id}"
    elif storage.fate != "keep":
        command = (
            f"grigri remove-storage {'--no-destroy ' * (storage.fate == 'release')}{storage.id}"
        )
    else:
        return f"{advice}.", ()
    destroys = ", which destroys its data" * (storage.fate == "destroy" and "remove-" in command)
    return f"{advice}, or at once by this command{destroys}.", (command,)
