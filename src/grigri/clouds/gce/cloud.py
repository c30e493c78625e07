"""The Compute Engine provider: one region of one project.

The launch token is the insert's `requestId`, so a launch that is repeated joins the operation that
is under way and learns how it ends. Listings may lag, and reading by name does not.
"""

import contextlib
from collections.abc import Collection, Sequence

from grigri.clouds import tags
from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.gce.api import Api, Json, last_part
from grigri.clouds.gce.catalogue import Catalogue
from grigri.clouds.gce.disks import Disks
from grigri.clouds.gce.failures import Exists
from grigri.clouds.gce.firewalls import Firewalls
from grigri.clouds.gce.instances import describe, instance_request
from grigri.clouds.gce.selection import select_machine, warnings
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    InstanceType,
    LaunchSpec,
    PassingFailure,
)
from grigri.clouds.recent_releases import RecentReleases
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.instance_types import DEFAULT_ARCH
from grigri.domain.ports import IngressRule

_LAG_SECONDS = 300.0  # of a listing behind a deletion
_STARTS = {  # by an instance's status
    "STOPPED": "instances.start",
    "TERMINATED": "instances.start",
    "SUSPENDED": "instances.resume",
}


class GceCloud:
    idempotent = True
    hosts_containers = False
    can_stop = signals_shutdown = True

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self._api = Api(spec, context.folder)
        self._controller = context.controller_uuid
        self._catalogue = Catalogue(self._api)
        self._firewalls = Firewalls(self._api, self._controller, self._listed)
        self._launched: dict[str, str] = {}  # zones by name, of those that a listing must show
        self._deleted = RecentReleases(_LAG_SECONDS)

    def open(self) -> None:
        self._catalogue.zones()

    def runtime(self, base: Base | None) -> Runtime:
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, DEFAULT_ARCH)

    def check(self, wish: MachineWish) -> list[str]:
        select_machine(wish, self._catalogue)
        return warnings(wish)

    def zones(self, wish: MachineWish) -> Sequence[str]:
        return select_machine(wish, self._catalogue).zones

    def instance_types(self) -> Collection[InstanceType]:
        zones = (zone for zone, is_up in self._catalogue.zones().items() if is_up)
        return {each.name: each for zone in zones for each in self._catalogue.types(zone)}.values()

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        return reachable_addresses(public)

    def launch(self, spec: LaunchSpec) -> Instance:
        wish = MachineWish(
            spec.base, spec.constraints, spec.directive, spec.container, settings=spec.settings
        )
        selection = select_machine(wish, self._catalogue)
        zone = spec.zone or selection.zones[0]
        request = instance_request(spec, selection, zone, self._controller)
        self._firewalls.admit(
            spec.model_uuid, spec.token, selection.attachment["network"], spec.ingress
        )
        with contextlib.suppress(Exists):
            self._insert(request, zone, spec.token)
        found = self._own("instance", request["name"], [zone])
        instance = self._describe(found) if found else None
        if instance is None or instance.state == "incomplete":
            raise PassingFailure(f"GCE has not brought up the instance {request['name']}")
        self._launched[instance.id] = zone
        return instance

    def find(self, token: str) -> list[Instance]:
        return [each for each in self.instances() if each.token == token]

    def instances(self) -> list[Instance]:
        return [self._describe(each) for each in self._listed()]

    def release(self, instance_id: str, token: str | None = None) -> None:
        found = self._own("instance", instance_id)
        if found and token in (None, found["labels"].get(tags.TOKEN, "")):
            self._api.delete("instance", [found])
            self._deleted.add(instance_id)

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        """GCE always signals the system. Force skips only the extra time that a user may add."""
        found = self._launched_as(instance_id, token)
        status = found["status"] if found else None
        if found and (status in ("RUNNING", "SUSPENDED") or (force and status == "PENDING_STOP")):
            how = {"noGracefulShutdown": True} if force else {}
            if any(disk.get("type") == "SCRATCH" for disk in found["disks"]):
                how["discardLocalSsd"] = False
            zone = last_part(found["zone"])
            self._api.begin("instances.stop", "", zone=zone, instance=instance_id, **how)

    def start_instance(self, instance_id: str, token: str) -> None:
        """Only its operation tells of a lack of quota or of room."""
        found = self._launched_as(instance_id, token)
        if found and (method := _STARTS.get(found["status"])):
            self._api.change(method, zone=last_part(found["zone"]), instance=instance_id)

    def set_ingress(self, token: str, rules: Collection[IngressRule]) -> None:
        self._firewalls.set_ingress(token, rules)

    def tidy(self, retired_tokens: Collection[str]) -> None:
        if retired_tokens:
            self._firewalls.tidy(retired_tokens)

    def volumes(self) -> Disks:
        return Disks(self._api, self._controller, self._own)

    def clear(self) -> None:
        self._api.delete("instance", self._listed())
        self._api.delete("disk", self._api.labelled("disks", {tags.CONTROLLER: self._controller}))
        self._firewalls.clear()

    def _insert(self, request: Json, zone: str, token: str) -> None:
        operation = self._api.begin("instances.insert", token, zone=zone, body=request)
        if "error" in operation:  # An earlier attempt's, whose cause may since have been fixed.
            operation = self._api.begin("instances.insert", zone=zone, body=request)
        self._api.finish(operation)

    def _listed(self) -> list[Json]:
        expected = dict(self._launched)
        listed = self._api.labelled("instances", {tags.CONTROLLER: self._controller})
        self._deleted.forget_old(still_listed={each["name"] for each in listed})
        listed = [
            each
            for each in listed
            if each["name"] not in self._deleted
            or self._own("instance", each["name"], [last_part(each["zone"])])
        ]
        for name in expected.keys() - {each["name"] for each in listed}:
            if found := self._own("instance", name, [expected[name]]):
                listed.append(found)
            else:
                self._launched.pop(name, None)
        return listed

    def _launched_as(self, name: str, token: str) -> Json | None:
        found = self._own("instance", name)
        return found if found and found["labels"].get(tags.TOKEN) == token else None

    def _own(self, kind: str, name: str, zones: Sequence[str] = ()) -> Json | None:
        """This controller's "instance" or "disk" of a name."""
        for zone in zones or self._catalogue.zones():
            found = self._api.get(f"{kind}s.get", zone=zone, **{kind: name})
            if found and found.get("labels", {}).get(tags.CONTROLLER) == self._controller:
                return found
        return None

    def _describe(self, found: Json) -> Instance:
        types = self._catalogue.types(last_part(found["zone"]))
        name = last_part(found["machineType"])
        return describe(found, next((each for each in types if each.name == name), None))
