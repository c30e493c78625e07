"""Why a hook runs, in a few words, from the same state that made the resolver choose it. No I/O.

A cause names keys, units and secrets, and never a value. The journal has only fingerprints of
settings, so the keys of a change that came while the agent was down are not known.
"""

from collections.abc import Mapping

from grigri.agent.unit.hook import Hook
from grigri.agent.unit.journal import Failed
from grigri.agent.unit.local_state import UPGRADED, LocalState, RemoteState

_MOST_KEYS = 10
_FIXED = {
    "install": "new unit",
    "leader-elected": "became the leader",
    "upgrade-charm": "new charm or resource",
    "update-status": "timer",
    "stop": "unit is being removed",
    "remove": "unit is being removed",
    "relation-created": "related to {0.remote_application}",
    "relation-joined": "{0.remote_unit} joined",
    "storage-attached": "{0.storage} attached",
    "storage-detaching": "{0.storage} is being detached",
    "secret-changed": "new revision of {0.secret}",
    "secret-rotate": "rotation timer of {0.secret}",
    "secret-expired": "revision {0.secret_revision} of {0.secret} expired",
    "secret-remove": "revision {0.secret_revision} of {0.secret} is unused",
}


class HookCauses:
    """One unit's. It remembers the settings that its local state's fingerprints stand for."""

    def __init__(self) -> None:
        self._settings: dict[str, Mapping[str, object]] = {}

    def remember(self, local: LocalState, remote: RemoteState) -> None:
        unit, seen = remote.unit, (local.config, local.leader_settings)
        others = {"(address)": (remote.address, unit.addresses), "(trust)": unit.trusted}
        self._settings = {
            **{key: each for key, each in self._settings.items() if key in seen},
            remote.config: {**unit.config, **others},
            remote.leader_settings: unit.leader_settings,
        }

    def of(self, hook: Hook, local: LocalState, failed: Failed | None, remote: RemoteState) -> str:
        if hook.kind in ("config-changed", "leader-settings-changed"):
            self.remember(local, remote)
        if failed and failed.hook == hook:
            return _retry_cause(failed, remote)
        if hook == local.interrupted:
            return "retry after a reboot"
        match hook.kind:
            case "start":
                return "reboot" if local.started_in else "new unit"
            case "config-changed":
                return self._config_cause(local, remote)
            case "leader-settings-changed":
                return self._leader_cause(local, remote)
            case "relation-changed" | "relation-departed" | "relation-broken":
                return _relation_cause(hook, local, remote)
        return _FIXED[hook.kind].format(hook)

    def _config_cause(self, local: LocalState, remote: RemoteState) -> str:
        if local.config == UPGRADED:
            return _FIXED["upgrade-charm"]
        if not local.config:
            return "restore" if local.started_in else "new unit"
        return "config changed" + self._changed_keys(local.config, remote.config)

    def _leader_cause(self, local: LocalState, remote: RemoteState) -> str:
        if local.leader:
            return "no longer the leader"
        if not local.leader_settings:
            return _FIXED["upgrade-charm"] if local.started_in else "new unit"
        keys = self._changed_keys(local.leader_settings, remote.leader_settings)
        return f"leader settings changed{keys}"

    def _changed_keys(self, before: str, after: str) -> str:
        if before not in self._settings:
            return ""
        old, new = self._settings[before], self._settings[after]
        keys = sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
        more = f" and {len(keys) - _MOST_KEYS} more" if len(keys) > _MOST_KEYS else ""
        return f": {', '.join(keys[:_MOST_KEYS])}{more}" if keys else ""


def _retry_cause(failed: Failed, remote: RemoteState) -> str:
    if not failed.attempts:
        return "retry after an injected fault"
    resolution = remote.unit.resolution
    if resolution and resolution.revision > failed.revision:
        return "retry by resolved"
    return f"automatic retry {failed.attempts}" if remote.retry_due else "retry with a new charm"


def _relation_cause(hook: Hook, local: LocalState, remote: RemoteState) -> str:
    unit, number = remote.unit, -1 if hook.relation is None else hook.relation
    if hook.kind == "relation-changed":
        if not hook.remote_unit:
            return f"application data of {hook.remote_application} changed"
        is_new = number in local.relations and local.relations[number].just_joined
        return f"{hook.remote_unit} joined" if is_new else f"data of {hook.remote_unit} changed"
    if unit.life == "dying":
        return _FIXED["remove"]
    if number in unit.relations and unit.relations[number].life == "alive" and hook.remote_unit:
        return f"{hook.remote_unit} left"
    member = f", with {hook.remote_unit}" if hook.remote_unit else ""
    return f"relation to {hook.remote_application} ended{member}"
