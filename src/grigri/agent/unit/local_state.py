"""Local state (what a unit's hooks have seen) and remote state (what is true now). No I/O."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import field, replace

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.secret_hooks import SecretsState, after_secret_hook
from grigri.domain.frozen import frozen
from grigri.domain.persistent import PersistentMap, search, updated, without
from grigri.wire.view import RelationView, UnitView

# In place of a config's fingerprint: config-changed is owed for an upgrade.
UPGRADED = "upgraded"


@frozen
class RelationState:
    """A relation from its created hook to its broken hook, which may outlast it in the view."""

    endpoint: str
    remote_application: str
    peer: bool = False
    members: Mapping[str, int] = field(default_factory=PersistentMap)
    application_version: int = 0
    just_joined: str = ""  # the member whose first relation-changed is still owed
    forgotten: bool = False  # by a restore; it must end, though another may have its id


@frozen
class LocalState:
    installed: bool = False
    started_in: str = ""  # the boot in which start last ran
    stopped: bool = False
    removed: bool = False
    leader: bool = False
    leader_settings: str = ""  # a fingerprint
    config: str = ""  # a fingerprint
    relations: Mapping[int, RelationState] = field(default_factory=PersistentMap)
    upgrades: int | None = None  # `CharmView.upgrades` when it took its charm
    storage: tuple[str, ...] = ()  # between attached and detaching
    secrets: SecretsState = field(default_factory=SecretsState)
    interrupted: Hook | None = None  # by `juju-reboot --now` or a stop; until the next hook

    def with_first_charm(self, unit: UnitView) -> "LocalState":
        return replace(self, upgrades=unit.charm.upgrades) if self.upgrades is None else self

    def vanished_relations(self, unit: UnitView) -> Iterator[tuple[int, RelationState]]:
        """Those that the model no longer has, and whose broken hook is yet to run."""
        return search(self.relations, _has_vanished, unit.relations)

    def without(self, relation: int) -> "LocalState":
        return replace(self, relations=without(self.relations, relation))


def _has_vanished(known: RelationState, now: RelationView | None) -> bool:
    return now is None and not known.peer


@frozen
class RemoteState:
    """All that is true now and can make a hook due."""

    unit: UnitView
    address: str = ""
    boot: str = "boot"
    update_status_due: bool = False
    retry_due: bool = False  # whether a failed hook has waited for long enough
    has_charm: bool = True  # whether the unit's files are those of its application's charm

    @property
    def config(self) -> str:
        return _fingerprint(
            [self.unit.config, self.address, self.unit.addresses, self.unit.trusted]
        )

    @property
    def leader_settings(self) -> str:
        return _fingerprint(self.unit.leader_settings)


def _fingerprint(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def after_hook(local: LocalState, hook: Hook, remote: RemoteState) -> LocalState:
    """The local state once a hook that began in `remote` has succeeded or been skipped."""
    if local.interrupted:
        local = replace(local, interrupted=None)
    match hook.kind:
        case "install":
            return replace(local.with_first_charm(remote.unit), installed=True)
        case "upgrade-charm":
            # One that is skipped brings no files, so it does not count for a later refresh.
            upgrades = remote.unit.charm.upgrades if remote.has_charm else local.upgrades
            config = local.config and UPGRADED
            return replace(local, upgrades=upgrades, config=config, leader_settings="")
        case "storage-attached":
            return replace(local, storage=(*local.storage, hook.storage))
        case "storage-detaching":
            return replace(local, storage=tuple(s for s in local.storage if s != hook.storage))
        case "leader-elected":
            return replace(local, leader=True)
        case "leader-settings-changed":
            return replace(local, leader=False, leader_settings=remote.leader_settings)
        case "config-changed":
            return replace(local, config=remote.config)
        case "start":
            return replace(local, started_in=remote.boot)
        case "stop":
            return replace(local, stopped=True)
        case "remove":
            return replace(local, removed=True)
    if hook.secret:
        return replace(local, secrets=after_secret_hook(local.secrets, hook, remote.unit.secrets))
    if hook.relation is None:
        return local
    if hook.kind == "relation-broken":
        return local.without(hook.relation)
    relation = _relation_after(local, hook, hook.relation, remote.unit)
    return replace(local, relations=updated(local.relations, {hook.relation: relation}))


def has_lost_endpoint(hook: Hook, unit: UnitView) -> bool:
    """Whether it is a hook of a peer relation that a refresh has taken away, with its endpoint."""
    is_gone = hook.relation is not None and hook.relation not in unit.relations
    return is_gone and hook.endpoint not in unit.charm.bindings


def _relation_after(local: LocalState, hook: Hook, number: int, unit: UnitView) -> RelationState:
    now, member = unit.relations.get(number), hook.remote_unit
    if hook.kind == "relation-created":
        peer = now.endpoint.role == "peer" if now else has_lost_endpoint(hook, unit)
        return RelationState(hook.endpoint, hook.remote_application, peer)
    known = local.relations[number]
    if hook.kind == "relation-departed":
        return replace(known, members=without(known.members, member))
    if not member:
        return replace(known, application_version=now.remote_application_version if now else 0)
    return replace(
        known,
        members=updated(known.members, {member: now.members.get(member, 0) if now else 0}),
        just_joined=member if hook.kind == "relation-joined" else "",
    )
