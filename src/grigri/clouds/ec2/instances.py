"""One controller's instances, in spite of listings that lag behind launches and releases.

An instance that was just launched counts as there before EC2 lists it. After a restart that
memory is gone, and the launch's ClientToken alone keeps a second instance from being made.
"""

import time
from collections.abc import Mapping

from grigri.clouds.ec2.api import Api, Document, tags_of
from grigri.clouds.protocol import Instance, InstanceState
from grigri.clouds.tags import CONTROLLER, TOKEN
from grigri.domain.instance_types import InstanceType

_LAG_SECONDS = 300.0
_ENDED = ("shutting-down", "terminated")
_STATES: dict[str, InstanceState] = {
    "pending": "starting",
    "running": "running",
    "stopping": "stopped",
    "stopped": "stopped",
}


class Instances:
    def __init__(self, api: Api, controller: str) -> None:
        self._api = api
        self._controller = controller
        self._fresh: dict[str, tuple[float, Document]] = {}
        self._released: dict[str, float] = {}

    def run(self, request: Document) -> Document:
        (launched,) = self._api.call("run_instances", **request)["Instances"]
        instance: Document = launched | {"Tags": request["TagSpecifications"][0]["Tags"]}
        self._fresh[instance["InstanceId"]] = time.monotonic() + _LAG_SECONDS, instance
        return instance

    def held(self, *, token: str | None = None, instance_id: str | None = None) -> list[Document]:
        """Those not yet released. One that EC2 itself ended is kept, to tell why."""
        where = {f"tag:{TOKEN}": token, "instance-id": instance_id}
        listed = self._listed({name: value for name, value in where.items() if value is not None})
        known = self._recent() | {each["InstanceId"]: each for each in listed}
        return [
            each
            for name, each in known.items()
            if not (name in self._released and has_ended(each))
            and not _was_terminated(each)
            and instance_id in (None, name)
            and token in (None, tags_of(each).get(TOKEN))
        ]

    def terminate(self, instance: Document) -> None:
        if not self.is_going(instance):
            if not has_ended(instance):
                self._api.call("terminate_instances", InstanceIds=[instance["InstanceId"]])
            self._released[instance["InstanceId"]] = time.monotonic() + _LAG_SECONDS
        self._fresh.pop(instance["InstanceId"], None)

    def is_going(self, instance: Document) -> bool:
        """Whether EC2 has lately agreed to terminate it, which a listing may not show yet."""
        return self._released.get(instance["InstanceId"], 0) > time.monotonic()

    def terminate_all(self) -> bool:
        """Returns whether all have finished, and so let go of their groups and volumes."""
        for instance in self.held():
            self.terminate(instance)
        return all(each["State"]["Name"] == "terminated" for each in self._listed({}))

    def _listed(self, where: Mapping[str, str]) -> list[Document]:
        own = {**where, f"tag:{CONTROLLER}": self._controller}
        reservations = self._api.listing("describe_instances", "Reservations", own)
        return [each for reservation in reservations for each in reservation["Instances"]]

    def _recent(self) -> dict[str, Document]:
        for name, (until, _) in self._fresh.copy().items():
            if until < time.monotonic():
                self._fresh.pop(name, None)
        return {name: instance for name, (_, instance) in self._fresh.copy().items()}


def describe(instance: Document, types: Mapping[str, InstanceType]) -> Instance:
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


def zone_of(instance: Document) -> str:
    return str(instance["Placement"]["AvailabilityZone"])


def has_ended(instance: Document) -> bool:
    return instance["State"]["Name"] in _ENDED


def _was_terminated(instance: Document) -> bool:
    code = instance.get("StateReason", {}).get("Code") or "Client.UserInitiatedShutdown"
    return has_ended(instance) and code == "Client.UserInitiatedShutdown"
