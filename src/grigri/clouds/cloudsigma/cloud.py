"""The CloudSigma provider. A launch clones a drive, makes a server on it, and starts that.

The clone is named for its controller and launch token by the call that makes it, so `tidy` and
`clear` find it whatever step was cut short. No other drive is ever deleted.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from libcloud.compute.base import NodeImage

from grigri.clouds import tags
from grigri.clouds.cloudsigma import api, servers
from grigri.clouds.cloudsigma.api import Json, call, listing, wait_for
from grigri.clouds.cloudsigma.servers import MIB
from grigri.clouds.libcloud_base import Driver, LibcloudCloud
from grigri.clouds.protocol import Instance, LaunchSpec, PassingFailure
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import Constraints
from grigri.domain.errors import Invalid
from grigri.domain.instance_types import DEFAULT_ARCH, DEFAULT_MEM_MIB, InstanceType
from grigri.domain.resource_tags import parse_resource_tags

_DEFAULT_DISK_MIB = 10 * 1024
_CLONE_SECONDS = 1200
_STOP_SECONDS = 240


class CloudSigmaCloud(LibcloudCloud):
    signals_shutdown = True

    def connect(self) -> Driver:
        return api.connect(self.spec, self.context.folder)

    def check(self, wish: MachineWish) -> list[str]:
        servers.check_tags(parse_resource_tags(wish.settings.get("resource-tags", "")))
        return super().check(wish)

    def list_images(self, driver: Driver) -> list[Any]:
        return [
            NodeImage(each["uuid"], each["name"], driver, {"size": each["size"]})
            for each in listing(driver, "/libdrives/")
            if (each["image_type"], each["arch"]) == ("preinst", "64")
        ]

    def choose_size(self, constraints: Constraints) -> InstanceType:
        """A server can have any size, so the cheapest is just what was asked for."""
        if name := constraints.text("instance-type"):
            return super().choose_size(Constraints({"instance-type": name}))
        limits = self.remembered("limits", lambda it: call(it, "GET", "/capabilities/")["servers"])
        most_cores = min(limits["smp"]["max"], limits["cpu"]["max"] // servers.MHZ_PER_CORE)
        least_mem, most_mem = limits["mem"]["min"] // MIB, limits["mem"]["max"] // MIB
        cores, mem = constraints.number("cores") or 1, constraints.number("mem") or DEFAULT_MEM_MIB
        if cores > most_cores or mem > most_mem:
            raise Invalid(
                f"a server in {self.spec.region} has at most cores={most_cores} mem={most_mem}M",
                cure="ask for less",
            )
        return InstanceType("custom", DEFAULT_ARCH, cores, max(mem, least_mem), cost=0)

    def create(self, driver: Driver, spec: LaunchSpec, kind: InstanceType, image: Any) -> Instance:
        made = (each for each in self._servers(driver) if each["meta"][tags.TOKEN] == spec.token)
        if not (server := next(made, None)):
            drive = self._root_drive(driver, spec, image)
            wanted = servers.new_server(self.context.controller_uuid, spec, kind, drive)
            (server,) = call(driver, "POST", "/servers/", {"objects": [wanted]})["objects"]
        if server["status"] == "stopped":
            call(driver, "POST", f"/servers/{server['uuid']}/action/", do="start")
            server |= {"status": "starting"}
        return servers.instance_of(server)

    def list_instances(self, driver: Driver) -> list[Instance]:
        return [servers.instance_of(each) for each in self._servers(driver)]

    def find(self, token: str) -> list[Instance]:
        """A server is born stopped, so to a launch a stopped one has yet to be started."""
        found = super().find(token)
        off = ("stopping", "stopped")
        return [replace(it, state="incomplete") if it.state in off else it for it in found]

    def destroy(self, driver: Driver, instance: Instance) -> None:
        path = f"/servers/{instance.id}/"

        def is_deleted() -> bool:
            server = call(driver, "GET", path)
            if server and server["status"] in ("running", "paused"):
                call(driver, "POST", f"{path}action/", do="stop")
            elif server and server["status"] not in ("starting", "stopping"):
                call(driver, "DELETE", path)  # Not recursive: a user may have attached a drive.
                return True
            return not server

        wait_for(f"stop server {instance.id}", _STOP_SECONDS, is_deleted)
        self._delete_drives(driver, [instance.token])

    def power_off(self, driver: Driver, instance: Instance, *, force: bool) -> None:
        action = "stop" if force else "shutdown"  # That presses the ACPI power button.
        call(driver, "POST", f"/servers/{instance.id}/action/", {}, do=action)

    def power_on(self, driver: Driver, instance: Instance) -> None:
        call(driver, "POST", f"/servers/{instance.id}/action/", do="start")

    def tidy(self, retired_tokens: Collection[str]) -> None:
        with self.session() as driver:
            self._delete_drives(driver, retired_tokens)

    def clear(self) -> None:
        super().clear()
        with self.session() as driver:
            wait_for("free the drives", _STOP_SECONDS, lambda: self._delete_drives(driver, None))

    def _servers(self, driver: Driver) -> list[Json]:
        return [
            server
            for server in listing(driver, "/servers/detail/")
            if server["meta"].get(tags.CONTROLLER) == self.context.controller_uuid
            and tags.TOKEN in server["meta"]
        ]

    def _drives(self, driver: Driver, tokens: Collection[str] | None) -> list[Json]:
        return [
            drive
            for drive in listing(driver, "/drives/detail/")
            if drive["name"].startswith(self.prefix)
            and (tokens is None or drive["name"].removeprefix(self.prefix) in tokens)
        ]

    def _root_drive(self, driver: Driver, spec: LaunchSpec, image: Any) -> str:
        drives = self._drives(driver, [spec.token])
        if not drives:
            size = (spec.constraints.number("root-disk") or _DEFAULT_DISK_MIB) * MIB
            wanted = {"name": self.prefix + spec.token, "size": max(size, image.extra["size"])}
            path = f"/libdrives/{image.id}/action/"
            drives = call(driver, "POST", path, wanted, do="clone")["objects"]
        uuid: str = drives[0]["uuid"]

        def is_ready() -> bool:
            drive = call(driver, "GET", f"/drives/{uuid}/")
            if drive and drive["status"] == "unavailable":
                raise PassingFailure(f"CloudSigma: the cloned drive {uuid} is unavailable")
            return bool(drive and drive["status"] in ("unmounted", "mounted"))

        wait_for(f"clone {image.name}", _CLONE_SECONDS, is_ready)
        return uuid

    def _delete_drives(self, driver: Driver, tokens: Collection[str] | None) -> bool:
        """Those of the tokens, or else all. Returns whether none was too busy to go."""
        drives = self._drives(driver, tokens)
        idle = [each for each in drives if each["status"] in ("unmounted", "unavailable")]
        for drive in idle:
            call(driver, "DELETE", f"/drives/{drive['uuid']}/")
        return len(idle) == len(drives)
