"""A charm's lxd-profile.yaml: what it may hold, and how it is laid over an instance.

Its settings go into the instance itself, so they leave LXD with it. The instance remembers what
each one replaced, so that it can be taken off again.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import field
from typing import Any

from grigri.domain.errors import Invalid, quoted
from grigri.domain.frozen import frozen

_DEVICE_TYPES = ("unix-char", "unix-block", "gpu", "usb")
_GUARDED = ("boot", "limits", "migration")
_OURS = ("user.grigri", "cloud-init.user-data")
_REPLACED = "user.grigri-profile"


@frozen
class LxdProfile:
    config: dict[str, str] = field(default_factory=dict)
    devices: dict[str, dict[str, str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.config or self.devices)


def read_profile(document: Mapping[str, Any] | None) -> LxdProfile:
    devices = _mapping((document or {}).get("devices"), "devices")
    return LxdProfile(
        _settings((document or {}).get("config"), "config"),
        {name: _settings(device, f"device {quoted(name)}") for name, device in devices.items()},
    )


def check_allowed(profile: LxdProfile, *, force: bool) -> None:
    for key in profile.config:
        if key.startswith(_OURS):
            raise _invalid(f"contains config value {quoted(key)}", "remove it; grigri sets that")
    for name, device in profile.devices.items():
        if not device.get("type"):
            raise _invalid(f"device {quoted(name)} has no type", "add one, like 'type: unix-char'")
    kinds = [device["type"] for device in profile.devices.values()]
    faults = [f"device type {quoted(kind)}" for kind in kinds if kind not in _DEVICE_TYPES]
    faults += [f"config value {quoted(key)}" for key in profile.config if key.startswith(_GUARDED)]
    if faults and not force:
        raise _invalid(f"contains {faults[0]}", "use --force if you trust the charm with the host")


def merged(profiles: Iterable[LxdProfile]) -> LxdProfile:
    """The later wins."""
    total = LxdProfile()
    for each in profiles:
        total = LxdProfile(total.config | each.config, total.devices | each.devices)
    return total


def with_profile(instance: Mapping[str, Any], profile: LxdProfile) -> dict[str, Any]:
    """LXD's document of an instance, with this profile in place of any earlier one."""
    parts = {name: dict(instance.get(name) or {}) for name in ("config", "devices")}
    for name, earlier in json.loads(parts["config"].pop(_REPLACED, "{}")).items():
        parts[name] = {k: v for k, v in (parts[name] | earlier).items() if v is not None}
    if profile:
        added: dict[str, dict[str, Any]] = {"config": profile.config, "devices": profile.devices}
        replaced = {name: {key: parts[name].get(key) for key in added[name]} for name in parts}
        parts = {name: parts[name] | added[name] for name in parts}
        parts["config"][_REPLACED] = json.dumps(replaced, sort_keys=True)
    return {**instance, **parts}


def _settings(value: object, what: str) -> dict[str, str]:
    settings = {}
    for key, item in _mapping(value, what).items():
        if isinstance(item, dict | list):
            raise _invalid(f"{quoted(key)} in {what} is not a single value", "quote it")
        text = "" if item is None else str(item)
        settings[key] = text.lower() if isinstance(item, bool) else text
    return settings


def _mapping(value: object, what: str) -> dict[str, object]:
    if value is not None and not isinstance(value, dict):
        raise _invalid(f"{what} is not a mapping", "write it as 'key: value' lines")
    return {str(key): item for key, item in (value or {}).items()}


def _invalid(cause: str, cure: str) -> Invalid:
    return Invalid(f"invalid lxd-profile.yaml: {cause}", cure=cure)
