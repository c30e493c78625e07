"""Which step a unit takes next: a pure function of what it has seen and what is true now.

- A unit's life is storage-attached, install, relation-created, a leadership hook, config-changed,
  start; any number of other hooks; then stop and remove. No member joins before start.
- upgrade-charm comes before any other hook that is due, and config-changed at once after it.
  A follower then hears of its leader's settings again.
- After a reboot, a hook that `juju-reboot --now` interrupted runs again, and then start.
- In a relation, created comes first and broken last, after every member has departed. A joined
  is followed at once by changed for that member. A peer relation is never broken.
- A unit enters a relation before its created hook, and leaves after its last. A dying unit
  stays among its peers until it is removed, as stop and remove may read their data.
"""

from collections.abc import Iterator

from grigri.agent.unit.hook import Enter, Finish, Hook, HookKind, Leave, Step
from grigri.agent.unit.local_state import UPGRADED, Present, Seen, SeenRelation
from grigri.agent.unit.secret_hooks import secret_hooks
from grigri.agent.unit.storage_steps import storage_steps
from grigri.domain.charm import JUJU_INFO
from grigri.domain.names import natural_order
from grigri.wire.view import RelationView, UnitView


def next_hook(seen: Seen, present: Present) -> Step | None:
    """The next hook, or the step without a hook that must come before it. None: it is idle."""
    if seen.config == UPGRADED:
        return Hook("config-changed")
    steps = _while_alive if present.unit.life == "alive" else _while_dying
    return next(steps(seen, present), None)


def _while_alive(seen: Seen, present: Present) -> Iterator[Step]:
    unit = present.unit
    if seen.installed and seen.upgrades != unit.charm.upgrades:
        yield Hook("upgrade-charm")
    yield from storage_steps(seen.storage, unit, installed=seen.installed)
    if not seen.installed:
        yield Hook("install")
    if seen.started_in and seen.started_in != present.boot:
        if seen.interrupted and seen.interrupted in (*_news(seen, present), Hook("update-status")):
            yield seen.interrupted
        yield Hook("start")
    yield from _news(seen, present)


def _news(seen: Seen, present: Present) -> Iterator[Step]:
    unit = present.unit
    yield from _new_relations(seen, unit)
    if unit.leader and not seen.leader:
        yield Hook("leader-elected")
    if not unit.leader and (seen.leader or seen.leader_settings != present.leader_settings):
        yield Hook("leader-settings-changed")
    if seen.config != present.config:
        yield Hook("config-changed")
    if not seen.started_in:
        yield Hook("start")
    yield from _known_relations(seen, unit)
    yield from secret_hooks(seen.secrets, unit.secrets)
    if present.update_status_due:
        yield Hook("update-status")


def _while_dying(seen: Seen, present: Present) -> Iterator[Step]:
    yield from storage_steps(seen.storage, present.unit, installed=seen.installed)
    yield from _known_relations(seen, present.unit)
    if seen.started_in and not seen.stopped:
        yield Hook("stop")
    if seen.installed and not seen.removed:
        yield Hook("remove")
    yield from (Leave(number) for number in seen.relations)
    yield Finish()


def _new_relations(seen: Seen, unit: UnitView) -> Iterator[Step]:
    alive = [relation for _, relation in sorted(unit.relations.items()) if relation.life == "alive"]
    yield from (Enter(relation.id) for relation in alive if not relation.entered)
    for relation in alive:
        if relation.id not in seen.relations and not _is_implicit(relation):
            endpoint = relation.endpoint.name
            yield Hook("relation-created", relation.id, endpoint, relation.remote_application)


def _is_implicit(relation: RelationView) -> bool:
    endpoint = relation.endpoint
    return (endpoint.name, endpoint.role) == (JUJU_INFO.name, JUJU_INFO.role)


def _known_relations(seen: Seen, unit: UnitView) -> Iterator[Step]:
    for number, relation in sorted(unit.relations.items()):
        ending = "dying" in (relation.life, unit.life)
        if ending and relation.entered and number not in seen.relations:
            yield Leave(number)
    for number, known in sorted(seen.relations.items()):
        yield from _relation_steps(number, known, unit)


def _relation_steps(number: int, known: SeenRelation, unit: UnitView) -> Iterator[Step]:
    def hook(kind: HookKind, member: str = "", departing: str = "") -> Hook:
        return Hook(kind, number, known.endpoint, known.remote_application, member, departing)

    now = unit.relations.get(number)
    if now and "dying" in (now.life, unit.life):
        now = None
    if known.peer and number not in unit.relations and known.endpoint not in unit.charm.bindings:
        yield Leave(number)  # Its endpoint has gone with a refresh, so no code could take a hook.
    if known.just_joined:
        yield hook("relation-changed", known.just_joined)
    for member in _first(known.members.keys() - (now.members if now else ())):
        yield hook("relation-departed", member, unit.name if unit.life == "dying" else member)
    if now is None:
        if not known.peer:
            yield hook("relation-broken")
        elif unit.life == "alive":
            yield Leave(number)
        return
    if now.remote_application_version != known.application_version:
        yield hook("relation-changed")
    for member in _first(now.members.keys() - known.members.keys()):
        yield hook("relation-joined", member)
    for member in _first({name for name, _ in now.members.items() - known.members.items()}):
        yield hook("relation-changed", member)


def _first(members: set[str]) -> list[str]:
    return [min(members, key=natural_order)] if members else []
