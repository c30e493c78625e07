"""The provider. All that it knows is in its folder, so it may be killed and made again at will.

What machines share changes under a lock on that folder. Each machine is made, booted and removed
under a lock of its own, which is never held while waiting for the other. Questions take none.
"""

import contextlib
import functools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from ipaddress import IPv4Address
from pathlib import Path

from grigri.clouds.local import host, roots
from grigri.clouds.local.boot import snaps, system
from grigri.clouds.local.boot.cloud_init import has_cloud_init
from grigri.clouds.local.boot.first_boot import arrange_first_boot
from grigri.clouds.local.boot.skeleton import fill_skeleton
from grigri.clouds.local.cgroups import end_strays
from grigri.clouds.local.descriptor import RELEASED_STORAGE
from grigri.clouds.local.identities import Identity, current_identity
from grigri.clouds.local.images.downloads import ImageDownloads
from grigri.clouds.local.images.store import Images
from grigri.clouds.local.layers import Layer, Lower
from grigri.clouds.local.moving import cloud_name
from grigri.clouds.local.network.network import BRIDGE, Network, mac_of
from grigri.clouds.local.prerequisites import unmet_for_features
from grigri.clouds.local.programs import os_errors_as_transient, program
from grigri.clouds.local.rules import check_may_download, check_wish, host_limits, snap_obstacle
from grigri.clouds.local.sandbox import (
    BootConfig,
    DamagedRecord,
    Record,
    Sandbox,
    read_records,
    shut_down_cleanly,
)
from grigri.clouds.local.snapshots.catalogue import Catalogue
from grigri.clouds.local.snapshots.saving import LocalSnapshots, Machines
from grigri.clouds.local.snapshots.stacks import Stacks
from grigri.clouds.local.snapshots.underneath import Roots
from grigri.clouds.local.volumes import mounts
from grigri.clouds.local.volumes.folders import LocalVolumes
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
)
from grigri.domain.bases import Base, Runtime, SnapObstacle, parse_base
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import GrigriError, failing_to, quoted
from grigri.domain.images import has_official_image
from grigri.file_locks import locked
from grigri.hosting.images import Image

_SOCKET_FOLDER = "/run/grigri"
_HOST_ROOT = Path("/")
_SUPERVISOR_KILLED = "it shut down after its supervisor was killed"
_NETWORK_LOST = "its network's processes were killed"
_SHUTDOWN_SECONDS = 120  # systemd gives a service 90

_log = logging.getLogger(__name__)


class LocalCloud:
    idempotent = True
    hosts_containers = True
    can_stop = signals_shutdown = True

    def __init__(self, spec: CloudSpec, context: CloudContext, lower: Path = _HOST_ROOT) -> None:
        self._socket = context.agent_socket.absolute()
        self._folder = context.folder.resolve()
        self._machines = self._folder / "machines"
        self._skeleton = self._folder / "skeleton"
        self._name = cloud_name(self._folder)
        self._host = Lower(lower, self._identity.privileged, skeleton=self._skeleton)
        self._images = Images(_data_folder(self._folder))
        self._downloads = ImageDownloads(_data_folder(self._folder))
        self._network = Network(self._name, self._folder / "network", self._machines)

    def check(self, wish: MachineWish) -> list[str]:
        if wish.userdata_keys and self._has_cloud_init(wish.base):
            wish = replace(wish, userdata_keys=())
        runtime, unmet = self.runtime(wish.base), unmet_for_features(self._identity)
        warnings = check_wish(wish, runtime.arch)
        if runtime.can_download and wish.container != "kvm":
            check_may_download(wish.base, unmet)
        return warnings + host_limits(unmet)

    def runtime(self, base: Base | None) -> Runtime:
        runtime = replace(host.runtime_of(self._host.root), snap_obstacle=self._snap_obstacle())
        if image := self._image_for(base):
            runtime = replace(runtime, base=parse_base(image.base), python=image.python)
        runtime = replace(runtime, stands_in=runtime.base == host.runtime_of(self._host.root).base)
        if base and base != runtime.base and has_official_image(base):
            return replace(runtime, can_download=True, cure=f"run 'grigri add-image {base}'")
        return runtime

    def download_image(self, base: Base, server: str, waiter: str) -> str | None:
        if self.runtime(base).can_download:
            return self._downloads.progress(base, server, waiter)
        self._downloads.forget(waiter)
        return None

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        sockets = dict.fromkeys([self._socket, *sorted(self._socket.parent.glob("*.sock"))])
        return [f"unix:{_SOCKET_FOLDER}/{each.name}" for each in sockets]

    def find(self, token: str) -> list[Instance]:
        return [box.describe() for box in self._sandboxes() if box.record.token == token]

    def instances(self) -> list[Instance]:
        return [box.describe() for box in self._sandboxes()]

    def enter_command(self, instance_id: str) -> list[str]:
        for box in self._sandboxes():
            if box.record.has_id(instance_id):
                return box.enter_command()
        raise PermanentFailure(f"the local cloud has no instance {quoted(instance_id)}")

    def open(self) -> None:
        self.boot_machines()

    def boot_machines(self) -> list[str]:
        """Boot those that are off and that no user stopped. Returns the failures."""
        with failing_to("use the local cloud"):
            host.check_host(self._host.root)
        if not self._sandboxes():
            return []
        with self._changing():
            return self._boot_again(self._hub())

    def revive(self) -> None:
        if not self._needs_reviving():
            return
        # Not `_changing`, which would make the folder again if it has just been cleared.
        with failing_to("restart its processes"), os_errors_as_transient(), locked(self._folder):
            if not self._needs_reviving():
                return
            hub = self._hub()
            if failures := self._boot_again(hub, lambda box: box.missed_reboot, _SUPERVISOR_KILLED):
                raise PassingFailure("; ".join(failures))

    def launch(self, spec: LaunchSpec) -> Instance:
        for name in (spec.token, spec.hostname):
            if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,62}", name):
                raise PermanentFailure(f"{quoted(name)} cannot name a machine")
        with self._changing():
            hub = self._hub()
            box = self._sandbox_for(spec)
            if self._lower(box.record).needs_skeleton and not self._skeleton.exists():
                self._make_skeleton()
        with os_errors_as_transient(), box.held() as exists:
            if not exists:
                raise PassingFailure(f"{box.record.id} was released while it was being launched")
            if box.state != "running" and not box.is_halted:
                box.make_disk(lambda top: self._fill_disk(top, spec, box.record), self._identity)
                box.boot(self._boot_config(box.record, hub))
            return box.describe()

    def release(self, instance_id: str, token: str | None = None) -> None:
        for box in self._sandboxes():
            if box.record.has_id(instance_id) and token in (None, box.record.token):
                with os_errors_as_transient():
                    box.destroy(self._identity.remove_tree)
                Stacks(self._folder).try_collecting()

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        for box in self._launched_as(instance_id, token):
            with os_errors_as_transient(), box.held() as exists:
                if exists:
                    box.keep_off()
                    (box.stop if force else box.begin_shutdown)()

    def start_instance(self, instance_id: str, token: str) -> None:
        for box in self._launched_as(instance_id, token):
            with self._changing():
                hub = self._hub()
            with os_errors_as_transient(), box.held() as exists:
                if exists:
                    box.allow_boot()
                    box.end_halt()  # A restored backup may know nothing of the snapshot.
                if box.may_boot:
                    box.boot(self._boot_config(box.record, hub))

    def shut_down(self, timeout: float = _SHUTDOWN_SECONDS) -> list[str]:
        """Shut all machines down and end the network, until `open`. Returns those it killed."""
        with self._changing():
            killed = shut_down_cleanly(self._sandboxes(), timeout)
            self._network.stop()
            end_strays(self._name)
        return [box.record.id for box in killed]

    def clear(self) -> None:
        with self._changing():
            for box in self._sandboxes():
                box.destroy(self._identity.remove_tree)
            self._network.stop()
            end_strays(self._name)
            volumes = self.volumes()
            for name in volumes.names():
                volumes.destroy(name)
            self._identity.remove_tree(self._folder)

    def volumes(self) -> LocalVolumes:
        data = _data_folder(self._folder)
        outside = data if data != self._folder else self._folder.parents[1]
        folder = self._folder / mounts.FOLDER
        return LocalVolumes(folder, outside / RELEASED_STORAGE, self._sandboxes)

    def snapshots(self) -> LocalSnapshots:
        machines = Machines(self._sandboxes, self._sandbox, self._boot_configs)
        roots = Roots(self._host.root, self._images)
        return LocalSnapshots(self._folder, machines, self.volumes(), roots)

    @property
    def _identity(self) -> Identity:
        """Read anew each time, as the user may be given ids while the controller runs."""
        return current_identity()

    def _snap_obstacle(self) -> SnapObstacle | None:
        has_old_ids = self._network.has_old_ids and self._any_running()
        return snap_obstacle(unmet_for_features(self._identity), has_old_ids=has_old_ids)

    def _needs_reviving(self) -> bool:
        if not self._network.is_whole and self._any_running():
            return True
        return any(box.missed_reboot for box in self._sandboxes())

    def _any_running(self) -> bool:
        return any(box.state == "running" for box in self._sandboxes())

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with os_errors_as_transient():
            while True:
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                with locked(self._folder) as exists:
                    if exists:  # or it was cleared while we waited
                        yield
                        return

    def _image_for(self, base: Base | None) -> Image | None:
        """The host's base stands in for one that has no image, and may have an image itself."""
        own = self._images.get(str(base)) if base else None
        return own or self._images.get(str(host.runtime_of(self._host.root).base))

    def _image_to_boot(self, base: Base) -> str | None:
        """A launch names a base that `runtime` gave, but its image may have been removed since."""
        if self._images.get(str(base)):
            return str(base)
        if base != host.runtime_of(self._host.root).base:
            cure = f"run 'grigri add-image {base}', then 'grigri retry-provisioning'"
            raise PermanentFailure(f"the local cloud has no image of {base}", cure=cure)
        return None

    def _has_cloud_init(self, base: Base) -> bool:
        """An official image that has yet to be downloaded has it."""
        if self._images.get(str(base)):
            return has_cloud_init(self._images.root(str(base)))
        return base != roots.base_of(self._host.root) or has_cloud_init(self._host.root)

    def _lower(self, record: Record) -> Lower:
        if isinstance(record, DamagedRecord):
            raise PermanentFailure(record.fault)
        if record.image is None:
            return self._host
        return Lower(self._images.root(record.image), self._identity.privileged, is_image=True)

    def _sandboxes(self) -> list[Sandbox]:
        return list(map(self._sandbox, read_records(self._machines)))

    def _sandbox(self, record: Record) -> Sandbox:
        return Sandbox(record, self._machines, self._name)

    def _launched_as(self, instance_id: str, token: str) -> list[Sandbox]:
        boxes = (box for box in self._sandboxes() if box.record.token == token)
        return [box for box in boxes if box.record.has_id(instance_id)]

    def _sandbox_for(self, spec: LaunchSpec) -> Sandbox:
        boxes = {box.record.token: box for box in self._sandboxes()}
        if spec.token in boxes:
            return boxes[spec.token]
        records = [box.record for box in boxes.values()] + Catalogue(self._folder).records()
        address = self._network.free_address(set(map(_address_of, records)))
        with self._images.unchanging():
            record = Record(spec.token, spec.hostname, address, self._image_to_boot(spec.base))
            box = self._sandbox(record)
            box.register()
        return box

    def _hub(self) -> int:
        """Start the network unless it is up. Machines cannot change hubs, so they boot again."""
        hub = self._network.hub or self._replace_hub()
        if hub and (not self._network.has_old_ids or self._any_running()):
            self._network.start_helpers(hub)
            return hub
        boxes = self._sandboxes()
        were_running = {box.record for box in boxes if box.state == "running"}
        for box in boxes:
            with box.held():
                box.stop()
        end_strays(self._name)
        hub = self._network.start(keep_subnet=bool(boxes or Catalogue(self._folder).records()))
        self._boot_again(hub, lambda box: box.record in were_running, _NETWORK_LOST)
        self._boot_again(hub)
        return hub

    def _replace_hub(self) -> int | None:
        """If only its process was killed, the supervisors still hold its namespaces open."""
        for box in self._sandboxes():
            if namespaces := box.hub_namespaces():
                return self._network.replace_hub(*namespaces)
        return None

    def _boot_again(
        self, hub: int, is_chosen: Callable[[Sandbox], bool] = lambda _: True, reason: str = ""
    ) -> list[str]:
        """Returns the failures, none of which holds up another machine."""
        failures = []
        for box in self._sandboxes():
            try:
                with box.held():
                    if box.may_boot and is_chosen(box):
                        box.boot(self._boot_config(box.record, hub), reason)
                    elif box.state == "running" and not isinstance(box.record, DamagedRecord):
                        box.renew_supervisor(self._boot_config(box.record, hub))
            except (GrigriError, OSError) as error:
                failures.append(f"cannot boot {box.record.id} again: {error}")
                _log.warning("%s", failures[-1])
        return failures

    def _fill_disk(self, top: Path, spec: LaunchSpec, record: Record) -> None:
        layer = Layer(top, self._lower(record))
        system.reset_state(layer, _private_folders(self._folder))
        system.name_machine(layer, record.hostname, record.address, str(self._network.resolver))
        arrange_first_boot(layer, spec)
        snaps.arrange_snapd(layer)
        if not self._network.many_users:
            system.manage_with_one_user(layer)

    def _make_skeleton(self) -> None:
        draft = self._skeleton.with_suffix(".draft")
        self._identity.remove_tree(draft)
        fill_skeleton(Layer(draft, self._host), _private_folders(self._folder))
        draft.rename(self._skeleton)

    def _boot_configs(self) -> Callable[[Record], BootConfig]:
        with self._changing():
            return functools.partial(self._boot_config, hub=self._hub())

    def _boot_config(self, record: Record, hub: int) -> BootConfig:
        lower = self._lower(record)
        self._socket.parent.mkdir(0o700, parents=True, exist_ok=True)
        return BootConfig(
            hostname=record.hostname,
            init=f"/{roots.SYSTEMD}",
            privileged=self._identity.privileged,
            many_users=self._network.many_users,
            layers=lower.overlays(),
            masked=lower.needs_mask,
            shared={_SOCKET_FOLDER: str(self._socket.parent)},
            hub=hub,
            ip=program("ip"),
            bridge=BRIDGE,
            mac=mac_of(IPv4Address(record.address)),
            address=f"{record.address}/{self._network.subnet.prefixlen}",
            gateway=str(self._network.gateway),
        )


def _address_of(record: Record) -> str:
    """A machine whose address is lost may be using any, so no other machine can be given one."""
    if isinstance(record, DamagedRecord) and not record.address:
        cause = f"cannot tell which address {record.id} has; {record.fault}"
        raise PermanentFailure(cause, cure="then run 'grigri retry-provisioning'")
    return record.address


def _data_folder(folder: Path) -> Path:
    """The user's GRIGRI_DATA, or the cloud's own folder if it lies in none."""
    return folder.parents[2] if folder.parent.parent.name == "controllers" else folder


def _private_folders(folder: Path) -> list[Path]:
    """The user's home and grigri's data, less any that is also a folder of the system's."""
    above = (each for each in folder.parents if each.is_relative_to(_data_folder(folder)))
    folders = [Path.home().resolve(), folder, *above]
    folders = [each for each in folders if str(each) not in system.NEEDED_FOLDERS]
    return [each for each in folders if not any(other in each.parents for other in folders)]
