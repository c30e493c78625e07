"""The guests that this agent has made.

Each has a folder named for its launch token, which is made first and removed last. Its service is
written only when all else is ready, so a guest without one has never run and may be made anew.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable
from ipaddress import IPv4Interface
from pathlib import Path

from grigri.agent.containers.instances import host_arch
from grigri.agent.containers.kvm import qemu
from grigri.agent.containers.kvm.images import size_of
from grigri.agent.containers.kvm.network import Network, Port
from grigri.agent.containers.kvm.units import has_unit, is_stopped, remove_units, write_units
from grigri.agent.containers.programs import run
from grigri.domain.errors import GrigriError, failing_to
from grigri.durable import write_durably
from grigri.wire.containers import Power
from grigri.wire.view import ContainerView

_DEFAULT_DISK = 8192

# Given the addresses that stand in for the controller's own, if any.
UserData = Callable[[tuple[str, ...]], str]


class Guests:
    def __init__(self, folder: Path, network: Network) -> None:
        self._folder = folder
        self._network = network

    def tokens(self) -> set[str]:
        return {path.name for path in self._folder.glob("*")}

    def power(self) -> dict[str, Power]:
        """By token."""
        return {token: "off" if is_stopped(_unit(token)) else "on" for token in self.tokens()}

    def launch(
        self, guest: ContainerView, image: Path, accelerator: str, user_data: UserData
    ) -> None:
        """Safe to repeat: a guest that has the token is kept, and started if need be."""
        try:
            if not has_unit(_unit(guest.token)):
                with failing_to("create the guest"):
                    self._create(guest, image, accelerator, user_data)
            with failing_to("start the guest"):
                self._start(guest.token)
        except (GrigriError, OSError):
            with contextlib.suppress(GrigriError, OSError):  # The next is made anew.
                self.delete(guest.token)
            raise

    def switch(self, guest: ContainerView, power: Power) -> None:
        """A stop may go on after this returns. A stopped guest does not start with its host."""
        if guest.switch == "start":
            self._start(guest.token)
            return
        run(["systemctl", "disable", "--quiet", "--now", "--no-block", _unit(guest.token)])
        if guest.switch == "kill" and power == "on":
            run(["systemctl", "kill", "--signal=KILL", _unit(guest.token)])

    def delete(self, token: str) -> None:
        if token in self.tokens():
            (self._folder / token / f"{qemu.MONITOR}.in").unlink(missing_ok=True)
            remove_units(_unit(token))
            if self.tokens() == {token}:
                self._network.remove()
            shutil.rmtree(self._folder / token)

    def _create(
        self, guest: ContainerView, image: Path, accelerator: str, user_data: UserData
    ) -> None:
        folder = self._folder / guest.token
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for leftover in folder.iterdir():
            leftover.unlink()
        self._network.set_up()
        port = self._network.free_port(self._ports())
        write_durably(folder / "address", str(port.address).encode())
        size = max((guest.constraints.number("root-disk") or _DEFAULT_DISK) << 20, size_of(image))
        overlay = ["-f", "qcow2", "-F", "qcow2", "-b", str(image), str(folder / qemu.DISK)]
        run(["qemu-img", "create", "-q", *overlay, str(size)])
        _write_seed(folder, guest, port, user_data(self._network.relay_addresses()))
        os.mkfifo(folder / f"{qemu.MONITOR}.in")
        (folder / f"{qemu.MONITOR}.out").symlink_to(os.devnull)
        platform = qemu.platform_of(host_arch())
        command = qemu.command_line(platform, accelerator, guest.constraints, port, folder)
        write_units({_unit(guest.token): qemu.service_text(guest.id, command, port, folder)})

    def _start(self, token: str) -> None:
        try:
            run(["systemctl", "enable", "--quiet", "--now", _unit(token)])
        except GrigriError:
            log = self._folder / token / qemu.ERRORS
            if log.exists() and (said := log.read_text(errors="replace").strip()):
                raise GrigriError(said.splitlines()[0]) from None
            raise

    def _ports(self) -> set[Port]:
        return {Port(IPv4Interface(path.read_text())) for path in self._folder.glob("*/address")}


def _unit(token: str) -> str:
    return f"grigri-kvm-guest-{token}.service"


def _write_seed(folder: Path, guest: ContainerView, port: Port, user_data: str) -> None:
    """A disk for cloud-init's NoCloud source. It holds the boot credential."""
    files = {
        folder / "meta-data": json.dumps(
            {"instance-id": guest.token, "local-hostname": guest.hostname}
        ),
        folder / "network-config": json.dumps(port.netplan()),
        folder / "user-data": user_data,
    }
    for path, text in files.items():
        path.write_bytes(text.encode())
    options = ["-quiet", "-volid", "cidata", "-joliet", "-rock", "-output", str(folder / qemu.SEED)]
    run(["genisoimage", *options, *map(str, files)])
    run(["sync", str(folder / qemu.SEED)])
    for path in files:
        path.unlink()
