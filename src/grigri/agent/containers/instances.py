"""The LXD instances that this agent has made.

A launch token is written to the ledger before LXD hears of it, and leaves the ledger after its
instance has gone. Only an instance that is tagged with such a token is ever touched.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

from grigri.agent.containers.lxc import Lxc, set_profile
from grigri.domain.bases import juju_arch
from grigri.domain.errors import GrigriError, Unsupported, failing_to
from grigri.domain.lxd_config import AUTOSTART_KEY, TOKEN_KEY, instance_config, root_disk_settings
from grigri.domain.lxd_profile import with_profile
from grigri.durable import write_durably
from grigri.wire.containers import Power
from grigri.wire.view import ContainerView

_POWER: dict[str, Power] = {"Stopped": "off", "Frozen": "frozen"}
_STOP_SECONDS = 3


def host_arch() -> str:
    return juju_arch(os.uname().machine)


def is_virtual_machine(container: ContainerView) -> bool:
    return container.constraints.text("virt-type") == "virtual-machine"


def check_can_host(container: ContainerView) -> None:
    if container.kind == "lxd" and is_virtual_machine(container) and not Path("/dev/kvm").exists():
        raise Unsupported(
            "its host has no /dev/kvm, so LXD cannot run a virtual machine",
            cure="drop the virt-type constraint, or use a host that can virtualise",
        )
    if (arch := container.constraints.text("arch")) not in (None, host_arch()):
        raise Unsupported(f"it needs arch={arch}, and its host is {host_arch()}")


class Instances:
    def __init__(self, lxc: Lxc, ledger: Path) -> None:
        self._lxc = lxc
        self._ledger = ledger

    def tokens(self) -> set[str]:
        return {path.name for path in self._ledger.glob("*")}

    def power(self) -> dict[str, Power]:
        """By token."""
        own = self.tokens()
        return {
            token: _POWER.get(each["status"], "on")
            for each in (self._lxc.every("instances") if own else ())
            if (token := each["config"].get(TOKEN_KEY)) in own
        }

    def launch(self, container: ContainerView, image: str, pool: str, user_data: str) -> None:
        """Safe to repeat: an instance that has the token is kept, and started if need be."""
        write_durably(self._ledger / container.token, container.hostname.encode())
        found = self._find(container.token)
        if found is None:
            with failing_to("create the container"):
                plain = _definition(container, pool, user_data)
                definition = json.dumps(with_profile(plain, container.profile))
                self._lxc("init", *_flags(container), image, container.hostname, stdin=definition)
        if found is None or found["status"] != "Running":
            self._start(container)

    def set_profile(self, container: ContainerView) -> None:
        if found := self._find(container.token):
            set_profile(self._lxc, found, container.profile)

    def switch(self, container: ContainerView) -> None:
        """A stop may go on after this returns. LXD starts no stopped container with its host."""
        if (found := self._find(container.token)) is None:
            return
        name, is_wanted = found["name"], container.switch == "start"
        if found["config"].get(AUTOSTART_KEY) != (autostart := str(is_wanted).lower()):
            self._lxc("config", "set", name, f"{AUTOSTART_KEY}={autostart}")
        if found["status"] == ("Running" if is_wanted else "Stopped"):
            return
        if is_wanted:
            self._lxc("start", name)
        elif container.switch == "kill":
            self._lxc("stop", "--force", name)
        else:
            with contextlib.suppress(GrigriError):  # The shutdown outlasts the time-out.
                self._lxc("stop", f"--timeout={_STOP_SECONDS}", name)

    def delete(self, token: str) -> None:
        if token in self.tokens():
            if found := self._find(token):
                self._lxc("delete", "--force", found["name"])
            (self._ledger / token).unlink()

    def _start(self, container: ContainerView) -> None:
        try:
            with failing_to("start the container"):
                self._lxc("start", container.hostname)
        except GrigriError:
            with contextlib.suppress(GrigriError):  # It may be half made; the next is made anew.
                self.delete(container.token)
            raise

    def _find(self, token: str) -> dict[str, Any] | None:
        instances = self._lxc.every("instances")
        return next((each for each in instances if each["config"].get(TOKEN_KEY) == token), None)


def _flags(container: ContainerView) -> list[str]:
    flags = ["--vm"] if is_virtual_machine(container) else []
    if instance_type := container.constraints.text("instance-type"):
        flags.append(f"--type={instance_type}")
    return flags


def _definition(container: ContainerView, pool: str, user_data: str) -> dict[str, Any]:
    wanted, virtual = container.constraints, is_virtual_machine(container)
    disk = root_disk_settings(wanted)
    return {
        "config": instance_config(container.token, user_data, wanted, virtual=virtual),
        "devices": {"root": {"type": "disk", "path": "/", "pool": pool} | disk} if disk else {},
    }
