"""Keeps the host's LXD in step with the model's proxies, and containers with their profiles."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grigri.agent.containers.lxc import Lxc
from grigri.domain.lxd_profile import LxdProfile, with_profile
from grigri.domain.proxies import lxd_proxies
from grigri.durable import write_durably


def pass_proxies(lxc: Lxc, config: Mapping[str, Any], record: Path) -> None:
    """`record` keeps what was last set, so that a proxy which is not the model's stays."""
    applied = json.loads(record.read_bytes()) if record.exists() else {}
    if (wanted := lxd_proxies(config)) != applied:
        server = lxc.get("")["config"] or {}
        kept = {key: value for key, value in server.items() if key not in applied}
        lxc("config", "edit", stdin=json.dumps({"config": kept | wanted}))
        write_durably(record, json.dumps(wanted).encode())


def set_profile(lxc: Lxc, instance: dict[str, Any], profile: LxdProfile) -> None:
    if (changed := with_profile(instance, profile)) != instance:
        fields = ("architecture", "config", "devices", "ephemeral", "profiles", "description")
        document = {key: changed[key] for key in fields if key in changed}
        lxc("config", "edit", instance["name"], stdin=json.dumps(document))
