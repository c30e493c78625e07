"""What a unit has seen once its hooks have run. No I/O."""

import hashlib
import json
from dataclasses import field, replace

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.secret_hooks import SeenSecrets, after_secret_hook
from grigri.domain.frozen import frozen
from grigri.wire.view import UnitView

# In place of a config's fingerprint: config-changed is owed for an upgrade.
UPGRADED = "upgraded"


@frozen
class SeenRelation:
    """A relation from its created hook to its broken hook, which may outlast it in the view."""

    endpoint: str
    remote_application: str
    peer: bool = False
    members: dict[str, int] = field(default_factory=dict)
    application_version: int = 0
    just_joined: str = ""  # the member whose first relation-changed is still owed


@frozen
class Seen:
    installed: bool = False
    started_in: str = ""  # the boot in which start last ran
    stopped: bool = False
    removed: bool = False
    leader: bool = False
    leader_settings: str = ""  # a fingerprint
    config: str = ""  # a fingerprint
    relations: dict[int, SeenRelation] = field(default_factory=dict)
    upgrades: int | None = None  # its application's count when it took its charm
    storage: tuple[str, ...] = ()  # between attached and detaching
    secrets: SeenSecrets = field(default_factory=SeenSecrets)
    interrupted: Hook | None = None  # by `juju-reboot --now`; until the next hook has run

    def with_first_charm(self, unit: UnitView) -> "Seen":
        return replace(self, upgrades=unit.charm.upgrades) if self.upgrades is None else self

    def without(self, relation: int | None) -> "Seen":
        return replace(self, relations={n: r for n, r in self.relations.items() if n != relation})


@frozen
class Present:
    """All that is true now and can make a hook due."""

    unit: UnitView
    address: str = ""
    boot: str = "boot"
    update_status_due: bool = False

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


def after_hook(seen: Seen, hook: Hook, present: Present) -> Seen:
    """What the unit has seen once a hook that began in `present` has succeeded or been skipped."""
    if seen.interrupted:
        seen = replace(seen, interrupted=None)
    match hook.kind:
        case "install":
            return replace(seen.with_first_charm(present.unit), installed=True)
        case "upgrade-charm":
            upgrades = present.unit.charm.upgrades
            config = seen.config and UPGRADED
            return replace(seen, upgrades=upgrades, config=config, leader_settings="")
        case "storage-attached":
            return replace(seen, storage=(*seen.storage, hook.storage))
        case "storage-detaching":
            return replace(seen, storage=tuple(s for s in seen.storage if s != hook.storage))
        case "leader-elected":
            return replace(seen, leader=True)
        case "leader-settings-changed":
            return replace(seen, leader=False, leader_settings=present.leader_settings)
        case "config-changed":
            return replace(seen, config=present.config)
        case "start":
            return replace(seen, started_in=present.boot)
        case "stop":
            return replace(seen, stopped=True)
        case "remove":
            return replace(seen, removed=True)
        case "relation-broken":
            return seen.without(hook.relation)
    if hook.secret:
        return replace(seen, secrets=after_secret_hook(seen.secrets, hook, present.unit.secrets))
    if hook.relation is None:
        return seen
    relation = _relation_after(seen, hook, hook.relation, present.unit)
    return replace(seen, relations=seen.relations | {hook.relation: relation})


def _relation_after(seen: Seen, hook: Hook, number: int, unit: UnitView) -> SeenRelation:
    now, member = unit.relations.get(number), hook.remote_unit
    if hook.kind == "relation-created":
        peer = now is not None and now.endpoint.role == "peer"
        return SeenRelation(hook.endpoint, hook.remote_application, peer)
    known = seen.relations[number]
    if hook.kind == "relation-departed":
        return replace(known, members={n: v for n, v in known.members.items() if n != member})
    if not member:
        return replace(known, application_version=now.remote_application_version if now else 0)
    return replace(
        known,
        members=known.members | {member: now.members.get(member, 0) if now else 0},
        just_joined=member if hook.kind == "relation-joined" else "",
    )
