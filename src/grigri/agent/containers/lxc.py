"""The host's LXD, driven through `lxc`: its proxies, its default profile and its instances'."""

import fcntl
import json
import os
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from grigri.agent.containers.programs import DEFAULT_TIMEOUT, run
from grigri.agent.containers.subnets import free_subnet, networks_in_use
from grigri.domain.errors import failing_to
from grigri.domain.lxd_profile import LxdProfile, with_profile
from grigri.domain.proxies import lxd_proxies
from grigri.durable import write_durably

_BRIDGE = "lxdbr0"


class Lxc:
    """The host's own LXD, whichever remote root has chosen as its default.

    Each `lxc` inherits a lock. So an agent that follows a killed one waits here for the commands
    that outlived it, and no container lands behind its back.
    """

    def __init__(self, lock: Path) -> None:
        self._lock = os.open(lock, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def __call__(self, *args: str, stdin: str = "", timeout: int = DEFAULT_TIMEOUT) -> str:
        command = ["lxc", "--force-local", *args]
        return run(command, stdin=stdin, timeout=timeout, keep=[self._lock])

    def get(self, path: str) -> Any:
        return json.loads(self("query", f"/1.0/{path}"))

    def every(self, collection: str) -> list[dict[str, Any]]:
        return self.get(f"{collection}?recursion=1") or []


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


def complete_profile(lxc: Lxc, controller_addresses: Iterable[str]) -> str:
    """Returns the pool that holds containers' root disks."""
    with failing_to("set LXD up"):
        devices = lxc.get("profiles/default")["devices"].values()
        if not any(each["type"] == "nic" for each in devices):
            _add_network(lxc, controller_addresses)
        pools = [each["pool"] for each in devices if each.get("path") == "/"]
        return str(pools[0]) if pools else _add_disk(lxc)


def _add_disk(lxc: Lxc) -> str:
    pools = [str(each["name"]) for each in lxc.every("storage-pools")]
    pool = pools[0] if pools and "default" not in pools else "default"
    if not pools:
        lxc("storage", "create", pool, "dir")
    lxc("profile", "device", "add", "default", "root", "disk", "path=/", f"pool={pool}")
    return pool


def _add_network(lxc: Lxc, controller_addresses: Iterable[str]) -> None:
    if not any(each["name"] == _BRIDGE and each["managed"] for each in lxc.every("networks")):
        cure = f"run 'lxc network create {_BRIDGE} ipv4.address=CIDR ipv4.nat=true' there"
        subnet = free_subnet(networks_in_use(controller_addresses), socket.gethostname(), cure)
        settings = (f"ipv4.address={subnet[1]}/24", "ipv4.nat=true", "ipv6.address=none")
        lxc("network", "create", _BRIDGE, *settings)
    lxc("profile", "device", "add", "default", "eth0", "nic", "name=eth0", f"network={_BRIDGE}")
