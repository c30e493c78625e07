"""One controller's instances, in spite of listings that lag behind launches and releases.

An instance that was just launched counts as there before EC2 lists it. After a restart that
memory is gone, and the launch's ClientToken alone keeps a second instance from being made.
"""

import gzip
import time
from collections.abc import Mapping

from grigri.clouds.ec2.api import Api, Json, tagging, tags_of
from grigri.clouds.ec2.selection import Selection
from grigri.clouds.protocol import Instance, InstanceState, LaunchSpec, PermanentFailure
from grigri.clouds.recent_releases import RecentReleases
from grigri.clouds.tags import CONTROLLER, TOKEN
from grigri.domain.instance_types import InstanceType

_LAG_SECONDS = 300.0
_ENDED = ("shutting-down", "terminated")
_STATES: dict[str, InstanceState] = {
    "pending": "starting",
    "running": "running",
    "stopping": "stopping",
    "stopped": "stopped",
}
MAX_USER_DATA = 16 * 1024


class Instances:
    def __init__(self, api: Api, controller: str) -> None:
        self._api = api
        self._controller = controller
        self._fresh: dict[str, tuple[float, Json]] = {}
        self._released = RecentReleases(_LAG_SECONDS)

    def run(self, request: Json) -> Json:
        (launched,) = self._api.call("run_instances", **request)["Instances"]
        instance: Json = launched | {"Tags": request["TagSpecifications"][0]["Tags"]}
        self._fresh[instance["InstanceId"]] = time.monotonic() + _LAG_SECONDS, instance
        return instance

    def held(self, *, token: str | None = None, instance_id: str | None = None) -> list[Json]:
        """Those not yet released. One that EC2 itself ended is kept, to tell why."""
        where = {f"tag:{TOKEN}": token, "instance-id": instance_id}
        listed = self._listed({name: value for name, value in where.items() if value is not None})
        known = self._recent() | {each["InstanceId"]: each for each in listed}
        if token is None and instance_id is None:
            self._released.forget_old(still_listed=known)
        return [
            each
            for name, each in known.items()
            if not (name in self._released and has_ended(each))
            and not _was_terminated(each)
            and instance_id in (None, name)
            and token in (None, tags_of(each).get(TOKEN))
        ]

    def terminate(self, instance: Json) -> None:
        if not self.is_releasing(instance):
            if not has_ended(instance):
                self._api.call("terminate_instances", InstanceIds=[instance["InstanceId"]])
            self._released.add(instance["InstanceId"])
        self._fresh.pop(instance["InstanceId"], None)

    def stop(self, instance: Json, *, force: bool) -> None:
        """EC2 refuses to stop a pending one. `Force` alone would still wait for its system."""
        state, how = instance["State"]["Name"], {"Force": True, "SkipOsShutdown": True}
        if state == "running" or (force and state == "stopping"):
            self._switch("stop_instances", instance, how if force else {})

    def start(self, instance: Json) -> None:
        if instance["State"]["Name"] == "stopped":
            self._switch("start_instances", instance, {})

    def _switch(self, action: str, instance: Json, how: Json) -> None:
        """The listing that was read may lag behind its state."""
        ids = [instance["InstanceId"]]
        self._api.call(action, unless=["IncorrectInstanceState"], InstanceIds=ids, **how)

    def is_releasing(self, instance: Json) -> bool:
        """Whether EC2 has lately agreed to terminate it, which a listing may not show yet."""
        return self._released.is_within_lag(instance["InstanceId"])

    def terminate_all(self) -> bool:
        """Returns whether all have finished, and so let go of their groups and volumes."""
        for instance in self.held():
            self.terminate(instance)
        return all(each["State"]["Name"] == "terminated" for each in self._listed({}))

    def _listed(self, where: Mapping[str, str]) -> list[Json]:
        own = {**where, f"tag:{CONTROLLER}": self._controller}
        reservations = self._api.listing("describe_instances", "Reservations", own)
        return [each for reservation in reservations for each in reservation["Instances"]]

    def _recent(self) -> dict[str, Json]:
        for name, (until, _) in self._fresh.copy().items():
            if until < time.monotonic():
                self._fresh.pop(name, None)
        return {name: instance for name, (_, instance) in self._fresh.copy().items()}


def describe(instance: Json, types: Mapping[str, InstanceType]) -> Instance:
    state = instance["State"]["Name"]
    reason = instance.get("StateReason", {}).get("Message") if state != "pending" else None
    kind = types.get(instance["InstanceType"])
    addresses = (
        instance.get(key) for key in ("PublicIpAddress", "PrivateIpAddress", "Ipv6Address")
    )
    return Instance(
        instance["InstanceId"],
        tags_of(instance).get(TOKEN, ""),
        _STATES.get(state, "failed"),
        reason or state,
        tuple(dict.fromkeys(filter(None, addresses))),
        (kind.hardware if kind else {}) | {"availability-zone": zone_of(instance)},
    )


def zone_of(instance: Json) -> str:
    return str(instance["Placement"]["AvailabilityZone"])


def has_ended(instance: Json) -> bool:
    return instance["State"]["Name"] in _ENDED


def _was_terminated(instance: Json) -> bool:
    code = instance.get("StateReason", {}).get("Code") or "Client.UserInitiatedShutdown"
    return has_ended(instance) and code == "Client.UserInitiatedShutdown"


def launch_request(
    spec: LaunchSpec, selection: Selection, subnet: str, tags: dict[str, str]
) -> Json:
    """All but its security groups, which are made only once the rest is known to be sound."""
    interface: Json = {"DeviceIndex": 0, "SubnetId": subnet, "DeleteOnTermination": True}
    if public := spec.constraints.text("allocate-public-ip"):
        interface["AssociatePublicIpAddress"] = public == "true"
    request = {
        "ClientToken": spec.token,
        "MinCount": 1,
        "MaxCount": 1,
        "ImageId": selection.image,
        "InstanceType": selection.type.name,
        "BlockDeviceMappings": [selection.root_disk],
        "NetworkInterfaces": [interface],
        "UserData": _packed(spec.user_data),
        # The user data holds a credential: keep it from forged requests and from containers.
        "MetadataOptions": {"HttpTokens": "required", "HttpPutResponseHopLimit": 1},
        "TagSpecifications": tagging({"Name": spec.hostname} | tags, "instance", "volume"),
    }
    if role := spec.constraints.text("instance-role"):
        request["IamInstanceProfile"] = {"Arn" if role.startswith("arn:") else "Name": role}
    if selection.nested:
        request["CpuOptions"] = {"NestedVirtualization": "enabled"}
    return request


def _packed(user_data: str) -> bytes:
    # With no time in its header, a repeated launch sends the same bytes, as its token demands.
    packed = gzip.compress(user_data.encode(), mtime=0)
    if len(packed) > MAX_USER_DATA:
        raise PermanentFailure(
            f"the user data is {len(packed)} bytes when compressed, and EC2 takes {MAX_USER_DATA}",
            cure="shorten the model's cloudinit-userdata, then run 'grigri retry-provisioning'",
        )
    return packed
