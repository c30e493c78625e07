"""The provider. All that it knows is in its folder, so it may be killed and made again at will.

Changes take a lock on that folder, one at a time; questions take none.
"""

import contextlib
import fcntl
import hashlib
import logging
import os
import re
from collections.abc import Iterator, Sequence
from ipaddress import IPv4Address
from pathlib import Path

from grigri.clouds.local import host, system
from grigri.clouds.local.cgroups import end_strays
from grigri.clouds.local.identities import current_identity
from grigri.clouds.local.layers import Layer, Lower
from grigri.clouds.local.network import BRIDGE, Network
from grigri.clouds.local.programs import program
from grigri.clouds.local.rules import check_wish, host_limits
from grigri.clouds.local.sandbox import BootPlan, Record, Sandbox, read_records
from grigri.clouds.local.skeleton import fill_skeleton
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
)
from grigri.domain.bases import Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import GrigriError, failing_to, quoted

_SOCKET_FOLDER = "/run/grigri"
_HOST_ROOT = Path("/")

_log = logging.getLogger(__name__)


def cloud_name(folder: Path) -> str:
    """The name of a cloud's link on the host, and the start of its cgroups' names."""
    return f"grigri-{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:8]}"


class LocalCloud:
    idempotent = True
    hosts_containers = True

    def __init__(self, spec: CloudSpec, context: CloudContext, lower: Path = _HOST_ROOT) -> None:
        self._socket = context.agent_socket.absolute()
        self._folder = context.folder.resolve()
        self._machines = self._folder / "machines"
        self._skeleton = self._folder / "skeleton"
        self._name = cloud_name(self._folder)
        self._identity = current_identity()
        self._lower = Lower(lower, self._identity.privileged)
        self._network = Network(self._name, self._folder / "network", self._identity)

    def check(self, wish: MachineWish) -> list[str]:
        return check_wish(wish, self.runtime(wish.base).arch) + host_limits(self._identity)

    def runtime(self, base: Base | None) -> Runtime:
        return host.runtime_of(self._lower.root)

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        return [f"unix:{_SOCKET_FOLDER}/{self._socket.name}"]

    def find(self, token: str) -> list[Instance]:
        return [box.describe() for box in self._sandboxes() if box.record.token == token]

    def instances(self) -> list[Instance]:
        return [box.describe() for box in self._sandboxes()]

    def enter_command(self, instance_id: str) -> list[str]:
        for box in self._sandboxes():
            if box.record.id == instance_id:
                return box.enter_command()
        raise PermanentFailure(f"the local cloud has no instance {quoted(instance_id)}")

    def open(self) -> None:
        with failing_to("use the local cloud"):
            host.check_host(self._lower.root, privileged=self._identity.privileged)
        if self._sandboxes():
            with self._changing():
                self._revive(self._hub())

    def launch(self, spec: LaunchSpec) -> Instance:
        for name in (spec.token, spec.hostname):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}", name):
                raise PermanentFailure(f"{quoted(name)} cannot name a machine")
        with self._changing():
            hub = self._hub()
            box = self._sandbox_for(spec)
            if box.state != "running":
                box.make_disk(lambda top: self._fill_disk(top, spec, box.record), self._identity)
                box.boot(self._plan(box.record, hub))
            return box.describe()

    def release(self, instance_id: str) -> None:
        for box in self._sandboxes():
            if box.record.id == instance_id:
                with self._changing():
                    box.destroy(self._identity)

    def clear(self) -> None:
        with self._changing():
            for box in self._sandboxes():
                box.destroy(self._identity)
            self._network.stop()
            end_strays(self._name)
            self._identity.remove_tree(self._folder)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            with contextlib.ExitStack() as held:
                while True:
                    self._folder.mkdir(0o700, parents=True, exist_ok=True)
                    held.callback(os.close, lock := os.open(self._folder, os.O_RDONLY))
                    fcntl.flock(lock, fcntl.LOCK_EX)
                    if os.fstat(lock).st_nlink:  # or it was cleared while we waited
                        break
                yield
        except OSError as error:
            raise PassingFailure(str(error)) from error

    def _sandboxes(self) -> list[Sandbox]:
        return [Sandbox(each, self._machines, self._name) for each in read_records(self._machines)]

    def _sandbox_for(self, spec: LaunchSpec) -> Sandbox:
        boxes = {box.record.token: box for box in self._sandboxes()}
        if spec.token in boxes:
            return boxes[spec.token]
        address = self._network.free_address({box.record.address for box in boxes.values()})
        box = Sandbox(Record(spec.token, spec.hostname, address), self._machines, self._name)
        box.register()
        return box

    def _hub(self) -> int:
        """Start the network unless it is up. Machines cannot change hubs, so they boot again."""
        if hub := self._network.hub:
            self._network.open_way_out(hub)
            return hub
        boxes = self._sandboxes()
        for box in boxes:
            box.stop()
        end_strays(self._name)
        hub = self._network.start(keep_subnet=bool(boxes))
        self._revive(hub)
        return hub

    def _revive(self, hub: int) -> None:
        for box in self._sandboxes():
            if box.state == "stopped":
                try:
                    box.boot(self._plan(box.record, hub))
                except GrigriError as error:  # the fault stays with its machine
                    _log.warning("cannot boot %s again: %s", box.record.id, error)

    def _fill_disk(self, top: Path, spec: LaunchSpec, record: Record) -> None:
        if not self._identity.privileged and not self._skeleton.exists():
            self._make_skeleton()
        layer = Layer(top, self._lower)
        system.hide_host(layer, _private_folders(self._folder))
        system.name_machine(layer, record.hostname, record.address, str(self._network.resolver))
        system.arrange_boot(layer, spec.boot_script)
        if not self._identity.many_users:
            system.manage_with_one_user(layer)

    def _make_skeleton(self) -> None:
        draft = self._skeleton.with_suffix(".draft")
        self._identity.remove_tree(draft)
        fill_skeleton(Layer(draft, self._lower), _private_folders(self._folder))
        draft.rename(self._skeleton)

    def _plan(self, record: Record, hub: int) -> BootPlan:
        self._socket.parent.mkdir(0o700, parents=True, exist_ok=True)
        return BootPlan(
            hostname=record.hostname,
            init=f"/{host.SYSTEMD}",
            privileged=self._identity.privileged,
            many_users=self._identity.many_users,
            overlays=self._lower.overlays(self._skeleton),
            shared={_SOCKET_FOLDER: str(self._socket.parent)},
            hub=hub,
            ip=program("ip"),
            bridge=BRIDGE,
            mac=f"02:00:{IPv4Address(record.address).packed.hex(':')}",
            address=f"{record.address}/{self._network.subnet.prefixlen}",
            gateway=str(self._network.gateway),
        )


def _private_folders(folder: Path) -> list[Path]:
    """The user's home and grigri's data, less any that is also a folder of the system's."""
    in_data = folder.parent.parent.name == "controllers"
    folders = [Path.home().resolve(), folder, *(folder.parents[:3] if in_data else ())]
    folders = [each for each in folders if str(each) not in system.NEEDED_FOLDERS]
    return [each for each in folders if not any(other in each.parents for other in folders)]
