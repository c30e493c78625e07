"""Reconciling a unit's journal with a controller that was restored from a backup. No I/O.

The journal names the history that its numbers belong to. In another history the same number may
stand for something else, so the journal keeps only what the view bears out.
"""

from dataclasses import replace

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Failed, Record
from grigri.agent.unit.local_state import UPGRADED, LocalState, RelationState, RemoteState
from grigri.agent.unit.resolver import due_steps
from grigri.agent.unit.secret_hooks import SecretsState
from grigri.domain.persistent import persistent, search, updated
from grigri.domain.secrets import is_secret_uri
from grigri.wire.hooks import HookWrites
from grigri.wire.view import RelationView, UnitView, View

_UPGRADE_OWED = -1


def is_another_unit(record: Record, unit: UnitView) -> bool:
    """Whether the journal is that of a unit which had the same name in another history."""
    return record.created not in (0, unit.created)


def reconciled(record: Record, view: View, name: str, *, has_charm: bool) -> Record:
    """The journal in the view's history. Nothing may be running."""
    unit = view.units[name]
    # A journal that came back with a snapshot was saved together with the model's rows.
    if record.history in (view.restored, view.snapshot_history):
        return replace(record, history=view.restored, created=unit.created)
    local, failed = record.seen, _failure(record.failed, view)
    if unit.life == "alive" and record.failed and record.failed.hook.kind == "stop":
        local = replace(local, stopped=True)  # It may have got that far.
    local = _local_state(local, unit, has_charm)
    return replace(record, history=view.restored, created=unit.created, seen=local, failed=failed)


def is_still_due(hook: Hook, local: LocalState, view: View, name: str, boot: str) -> bool:
    """For a hook that began in another history, and the local state from before it."""
    if name not in view.units:
        return False
    local = _local_state(local, view.units[name], has_charm=True)
    unit = without_forgotten(view, name, local).units[name]
    return hook in due_steps(local, RemoteState(unit, view.machine.address, boot))


def _local_state(local: LocalState, unit: UnitView, has_charm: bool) -> LocalState:
    if unit.life == "alive" and local.removed:
        local = LocalState(upgrades=local.upgrades)
    elif unit.life == "alive" and local.stopped:
        local = replace(local, stopped=False, started_in="")
    relations = {
        number: replace(known, forgotten=_is_forgotten(known, unit.relations.get(number)))
        for number, known in local.relations.items()
    }
    return replace(
        local,
        relations=persistent(relations),
        upgrades=local.upgrades if has_charm else _UPGRADE_OWED,
        secrets=SecretsState(),
        config="" if local.config != UPGRADED and _is_given_a_secret(unit) else local.config,
    )


def _is_given_a_secret(unit: UnitView) -> bool:
    """The backup may not know that it has read one, so it must do so again to hear of changes."""
    return any(isinstance(value, str) and is_secret_uri(value) for value in unit.config.values())


def _is_forgotten(known: RelationState, now: RelationView | None) -> bool:
    """The unit cannot be in a relation that was made since the restore, as it has taken no step."""
    if known.forgotten or now is None or not now.entered:
        return True
    return (now.endpoint.name, now.remote_application) != (known.endpoint, known.remote_application)


def _failure(failed: Failed | None, view: View) -> Failed | None:
    """A hook whose cause may be gone runs again only if the resolver finds it due."""
    if failed is None or view.follows(failed.revision):
        return failed
    hook = failed.hook
    if hook.relation is not None or hook.storage or hook.secret or hook.kind in ("stop", "remove"):
        return None
    return replace(failed, revision=view.restored)


def without_forgotten(view: View, name: str, local: LocalState) -> View:
    """A relation that has a forgotten one's id is hidden until that one's last hook has run."""
    unit = view.units[name]
    if not (hidden := [number for number in _forgotten(local) if number in unit.relations]):
        return view
    relations = updated(unit.relations, {}, hidden)
    return replace(view, units=view.units | {name: replace(unit, relations=relations)})


def writes_without_forgotten(writes: HookWrites, local: LocalState) -> HookWrites:
    """What a hook wrote to a forgotten relation must not reach one that now has its id."""
    gone = _forgotten(local)
    return replace(
        writes,
        unit_data={n: data for n, data in writes.unit_data.items() if n not in gone},
        application_data={n: data for n, data in writes.application_data.items() if n not in gone},
        secrets=tuple(c for c in writes.secrets if not (c.subject and c.relation in gone)),
    )


def _forgotten(local: LocalState) -> set[int]:
    return {number for number, _ in search(local.relations, _was_forgotten)}


def _was_forgotten(known: RelationState, _: object) -> bool:
    return known.forgotten
