"""The hook resolver: a pure function from local and remote state to the unit's next step.

- A unit's life is storage-attached, install, relation-created, a leadership hook, config-changed,
  start; any number of other hooks; then stop and remove. No member joins before start.
- upgrade-charm comes before any other hook that is due, and config-changed at once after it.
  A follower then hears of its leader's settings again.
- After a reboot, a hook that `juju-reboot --now` or a stop cut off runs again, and then start.
- In a relation, created comes first and broken last, after every member has departed. A joined
  is followed at once by changed for that member. A peer relation is never broken.
- A relation that a restore or a forced removal took away is broken before another is created.
  So is a dying one, if the two together would be past their endpoint's limit.
- A unit enters a relation before its created hook, and leaves after its last. A dying unit
  stays among its peers until it is removed, as stop and remove may read their data. It sees them
  depart only after its other relations are broken.
- A failed hook holds up all others until it is retried with success, or a user skips it.
  It is not retried with a charm that lacks its endpoint, nor on a follower if it was the leader's.

Juju leaves some orders open, as it goes through Go maps: which relation is created next, which
relation has its next hook (though peer relations come last), which storage, and which secret.
`choices` gives exactly those. An injected fault may pick among them, or hold the unit before one.

Relations and members are gone through with `search`, which skips those that have not changed.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain, islice, takewhile

from grigri.agent.unit.hook import (
    Enter,
    Finish,
    Hold,
    Hook,
    HookKind,
    Leave,
    Mount,
    Resign,
    Skip,
    Step,
    Unmount,
    Wait,
)
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import (
    UPGRADED,
    LocalState,
    RelationState,
    RemoteState,
    has_lost_endpoint,
)
from grigri.agent.unit.secret_hooks import secret_hooks
from grigri.domain.charm import JUJU_INFO
from grigri.domain.names import natural_order
from grigri.domain.persistent import search
from grigri.retry import backoff
from grigri.wire.view import RelationView, Resolution, UnitView


def next_step(local: LocalState, failed: Failed | None, remote: RemoteState) -> Step | None:
    """What a unit does next, which may have a failed hook. None: it is idle, or stays in error."""
    if remote.unit.handover:
        return Resign(remote.unit.handover)
    if failed is None:
        return next_hook(local, remote)
    resolution = _resolution_of(failed, remote.unit)
    is_forced = remote.unit.charm.forced and not remote.has_charm
    if (resolution or is_forced) and has_lost_endpoint(failed.hook, remote.unit):
        return Skip(failed.hook)
    if not (resolution or is_forced or remote.retry_due or not failed.attempts):
        return None
    if (resolution and not resolution.retry) or _was_the_leaders(failed.hook, local, remote.unit):
        return Skip(failed.hook)
    return failed.hook


def _was_the_leaders(hook: Hook, local: LocalState, unit: UnitView) -> bool:
    """Whether it fell to the unit only as the leader, which it no longer is."""
    if unit.leader:
        return False
    if hook.kind in ("secret-rotate", "secret-expired", "secret-remove"):
        # The notices of an application's secret go with the lead.
        return local.leader and hook.secret not in {
            each.uri for each in unit.secrets.notices if each.kind == hook.kind
        }
    return hook.kind == "leader-elected"


def takes_new_charm(step: object, failed: Failed | None, remote: RemoteState) -> bool:
    """New files arrive with upgrade-charm, or sooner for a failed hook if a user says so."""
    unit = remote.unit
    is_asked = failed is not None and bool(unit.charm.forced or _resolution_of(failed, unit))
    return not remote.has_charm and (step == Hook("upgrade-charm") or is_asked)


def retry_delay(attempts: int) -> float:
    return backoff(attempts, 5, 300)


def _resolution_of(failed: Failed, unit: UnitView) -> Resolution | None:
    resolution = unit.resolution
    return resolution if resolution and resolution.revision > failed.revision else None


def next_hook(local: LocalState, remote: RemoteState) -> Step | None:
    """The next hook, or the step without a hook that must come before it. None: it is idle."""
    step, unit = next(due_steps(local, remote), None), remote.unit
    if not isinstance(step, Hook) or all(each.interrupts for each in unit.faults.values()):
        return step
    hooks = choices(local, remote)
    if seeds := [each.seed for each in unit.faults.values() if each.kind == "shuffle-hooks"]:
        hooks.sort(key=lambda hook: hashlib.sha256(f"{seeds} {unit.name} {hook}".encode()).digest())
    holds = [each for each in unit.faults.values() if each.kind == "hold-hooks"]
    free = (hook for hook in hooks if not any(each.matches(hook.name) for each in holds))
    return next(free, None) or Hold(hooks[0])


def choices(local: LocalState, remote: RemoteState) -> list[Hook]:
    """The hooks that Juju could run next in place of the first that is due, which must be one."""
    steps = due_steps(local, remote)
    first = next(steps)
    assert isinstance(first, Hook)
    rivals = {_subject(first): first}
    for step in takewhile(lambda s: isinstance(s, Hook) and _phase(s) == _phase(first), steps):
        assert isinstance(step, Hook)
        rivals.setdefault(_subject(step), step)
    hooks = list(rivals.values())
    numbered = ((hook, hook.relation) for hook in hooks if hook.relation is not None)
    known = [(hook, local.relations[n]) for hook, n in numbered if n in local.relations]
    owed = [hook for hook, relation in known if relation.just_joined]
    return owed or [hook for hook, relation in known if not relation.peer] or hooks


def _phase(hook: Hook) -> str:
    """Juju resolves the hooks of one phase in one loop."""
    is_after_created = hook.relation is not None and hook.kind != "relation-created"
    return "relation" if is_after_created else hook.kind


def _subject(hook: Hook) -> tuple[int | None, str, str]:
    """The hooks of one subject keep their order."""
    return hook.relation, hook.storage, hook.secret


def due_steps(local: LocalState, remote: RemoteState) -> Iterator[Step]:
    """In their order. Only the first may be taken, as it can change the others."""
    if local.config == UPGRADED:
        yield Hook("config-changed")
    yield from (_while_alive if remote.unit.life == "alive" else _while_dying)(local, remote)


def _while_alive(local: LocalState, remote: RemoteState) -> Iterator[Step]:
    unit = remote.unit
    if local.installed and local.upgrades != unit.charm.upgrades:
        yield Hook("upgrade-charm")
    yield from storage_steps(local.storage, unit, installed=local.installed)
    if not local.installed:
        yield Hook("install")
    if local.started_in and local.started_in != remote.boot:
        if local.interrupted and local.interrupted in (
            *_changes(local, remote),
            Hook("update-status"),
        ):
            yield local.interrupted
        yield Hook("start")
    yield from _changes(local, remote)


def _changes(local: LocalState, remote: RemoteState) -> Iterator[Step]:
    unit = remote.unit
    for number, known in local.vanished_relations(unit):
        yield from _relation_steps(number, known, unit)
    yield from _new_relations(local, unit)
    if unit.leader and not local.leader:
        yield Hook("leader-elected")
    if not unit.leader and (local.leader or local.leader_settings != remote.leader_settings):
        yield Hook("leader-settings-changed")
    if local.config != remote.config:
        yield Hook("config-changed")
    if not local.started_in:
        yield Hook("start")
    yield from _known_relations(local, unit)
    yield from secret_hooks(local.secrets, unit.secrets)
    if remote.update_status_due:
        yield Hook("update-status")


def _while_dying(local: LocalState, remote: RemoteState) -> Iterator[Step]:
    yield from storage_steps(local.storage, remote.unit, installed=local.installed)
    yield from _leaving_relations(local, remote.unit)
    if local.started_in and not local.stopped:
        yield Hook("stop")
    if local.installed and not local.removed:
        yield Hook("remove")
    yield from (Leave(number) for number in local.relations)
    yield Finish()


def _new_relations(local: LocalState, unit: UnitView) -> Iterator[Step]:
    for number, relation in search(unit.relations, _awaits_entry):
        if _has_room(relation, local, unit):
            yield Enter(number)
    for number, relation in search(unit.relations, _awaits_creation, local.relations):
        if relation.entered or _has_room(relation, local, unit):
            endpoint = relation.endpoint.name
            yield Hook("relation-created", number, endpoint, relation.remote_application)


def _awaits_entry(now: RelationView, _: object) -> bool:
    return now.life == "alive" and not now.entered


def _awaits_creation(now: RelationView, known: RelationState | None) -> bool:
    is_implicit = (now.endpoint.name, now.endpoint.role) == (JUJU_INFO.name, JUJU_INFO.role)
    return now.life == "alive" and known is None and not is_implicit


def _has_room(new: RelationView, local: LocalState, unit: UnitView) -> bool:
    if not (new.endpoint.limit and any(search(unit.relations, _is_dying))):
        return True
    held = [
        each.life
        for each in unit.relations.values()
        if each.endpoint.name == new.endpoint.name and (each.entered or each.id in local.relations)
    ]
    return "dying" not in held or len(held) < new.endpoint.limit


def _is_dying(now: RelationView, _: object) -> bool:
    return now.life == "dying"


def _known_relations(local: LocalState, unit: UnitView) -> Iterator[Step]:
    for number, _ in search(unit.relations, _dies_without_hooks, local.relations):
        yield Leave(number)
    for number, known in search(local.relations, _is_behind, unit.relations):
        yield from _relation_steps(number, known, unit)


def _leaving_relations(local: LocalState, unit: UnitView) -> Iterator[Step]:
    """A dying unit has steps in every one."""
    for number, _ in search(unit.relations, _is_entered_without_hooks, local.relations):
        yield Leave(number)
    others, peers = search(local.relations, _is_not_peer), search(local.relations, _is_peer)
    for number, known in chain(others, peers):
        yield from _relation_steps(number, known, unit)


def _is_entered_without_hooks(now: RelationView, known: RelationState | None) -> bool:
    return now.entered and known is None


def _dies_without_hooks(now: RelationView, known: RelationState | None) -> bool:
    return now.life == "dying" and _is_entered_without_hooks(now, known)


def _is_peer(known: RelationState, _: object) -> bool:
    return known.peer


def _is_not_peer(known: RelationState, _: object) -> bool:
    return not known.peer


def _is_behind(known: RelationState, now: RelationView | None) -> bool:
    """Whether `_relation_steps` has any for a unit that is alive."""
    if now is None or now.life == "dying" or known.just_joined:
        return True
    return (
        now.remote_application_version != known.application_version
        or len(now.members) != len(known.members)
        or any(search(now.members, _differs, known.members))
    )


def _relation_steps(number: int, known: RelationState, unit: UnitView) -> Iterator[Step]:
    def hook(kind: HookKind, member: str = "", departing: str = "") -> Hook:
        return Hook(kind, number, known.endpoint, known.remote_application, member, departing)

    now = unit.relations.get(number)
    if now and "dying" in (now.life, unit.life):
        now = None
    if known.peer and number not in unit.relations and known.endpoint not in unit.charm.bindings:
        yield Leave(number)  # Its endpoint has gone with a refresh, so no code could take a hook.
    if known.just_joined:
        yield hook("relation-changed", known.just_joined)
    for member in _first(known.members, _is_missing, now.members if now else {}):
        yield hook("relation-departed", member, unit.name if unit.life == "dying" else member)
    if now is None:
        if not known.peer:
            yield hook("relation-broken")
        elif unit.life == "alive":
            yield Leave(number)
        return
    if now.remote_application_version != known.application_version:
        yield hook("relation-changed")
    for member in _first(now.members, _is_missing, known.members):
        yield hook("relation-joined", member)
    for member in _first(now.members, _differs, known.members):
        yield hook("relation-changed", member)


def _first(
    members: Mapping[str, int], test: Callable[[int, int | None], bool], others: Mapping[str, int]
) -> list[str]:
    return [name for name, _ in islice(search(members, test, others), 1)]


def _is_missing(_version: int, other: int | None) -> bool:
    return other is None


def _differs(version: int, other: int | None) -> bool:
    return version != other


def storage_steps(attached: Collection[str], unit: UnitView, *, installed: bool) -> Iterator[Step]:
    """`attached` holds the storage whose attached hook has run, and whose detaching has not.

    Storage is mounted before its attached hook, and stays so until after its detaching hook.
    Install waits for all of a unit's storage; no later hook waits for any.
    """
    phases = {name: unit.storage[name].phase for name in sorted(unit.storage, key=natural_order)}
    for name, phase in phases.items():
        if phase in ("leaving", "ending"):
            yield Hook("storage-detaching", storage=name) if name in attached else Unmount(name)
    yield from (Mount(name) for name, phase in phases.items() if phase in ("unasked", "ready"))
    awaited = [name for name, phase in phases.items() if phase == "waiting"]
    if awaited and not installed:
        yield Wait(f"waiting for storage {', '.join(awaited)}")
    for name, phase in phases.items():
        if phase == "mounted" and name not in attached:
            yield Hook("storage-attached", storage=name)
