"""A MAAS node: its states, and its document, which like the real one never shows `agent_name`."""

import itertools
from dataclasses import dataclass, field

STATUSES = {
    "New": 0,
    "Commissioning": 1,
    "Ready": 4,
    "Deployed": 6,
    "Broken": 8,
    "Deploying": 9,
    "Allocated": 10,
    "Failed deployment": 11,
    "Releasing": 12,
    "Releasing failed": 13,
    "Disk erasing": 14,
    "Failed disk erasing": 15,
    "Rescue mode": 16,
}
RELEASABLE = (
    "Allocated",
    "Broken",
    "Deploying",
    "Deployed",
    "Failed deployment",
    "Failed disk erasing",
    "Releasing failed",
)
_EVENT_IDS = itertools.count(1)
STAGES = ("Deploying", "Performing PXE boot", "Configuring OS")


class Refusal(Exception):
    """An HTTP error, with plain text or with faults by field."""

    def __init__(self, status, body=""):
        self.status, self.body = status, body


@dataclass
class Node:
    system_id: str
    hostname: str
    zone: str
    address: str
    domain: str = "maas"
    architecture: str = "amd64/generic"
    cores: int = 4
    memory: int = 8192
    disk_gb: float = 100
    tags: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ("main",)
    locked: bool = False
    status: str = "Ready"
    message: str | None = None
    power: str = "off"
    has_shut_down: bool = False  # by itself, which MAAS has yet to notice
    owner: str | None = None
    agent_name: str = ""
    series: str = ""
    user_data: bytes | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    events: list[dict] = field(default_factory=list)  # the oldest first
    error_description: str = ""
    dynamic: bool = False  # composed for an allocation, and deleted by its release
    # What goes wrong in the coming releases, in turn. The power-off fails before the reply
    # ("no-bmc") or after it ("power-off"), the node stays on ("timeout"), or its "erasure" fails.
    faults: list[str] = field(default_factory=list)
    _before_release: str = ""

    @property
    def fqdn(self):
        return f"{self.hostname}.{self.domain}"

    def log(self, kind, description="", level="DEBUG"):
        event = {"id": next(_EVENT_IDS), "type": kind, "level": level, "description": description}
        self.events.append(event | {"node": self.system_id, "hostname": self.hostname})
        if level != "DEBUG":
            self.message = f"{kind} - {description}" if description else kind

    def log_request(self, kind, user, comment=""):
        self.log(kind, f"({user}) - {comment}" if comment else f"({user})")

    def become(self, status):
        change = f"From '{self.status}' to '{status}'"
        self.log("Node changed status", change + f" (to {self.owner})" * (status == "Allocated"))
        self.status = status
        if status in ("New", "Ready"):
            self.owner = None

    def acquire(self, user, agent_name="", comment=""):
        self.log_request("User acquiring node", user, comment)
        self.owner, self.agent_name = user, agent_name
        self.become("Allocated")

    def commission(self, user):
        """It gets an owner with no allocation."""
        self.log_request("User starting node commissioning", user)
        self.owner = user
        self.become("Commissioning")

    def fail(self, message):
        self.become("Failed deployment")
        self.message = message

    def erase(self, user, comment=""):
        self.log_request("User erasing disk", user, comment)
        self.become("Disk erasing")

    def release(self, user, comment=""):
        self.log_request("User releasing node", user, comment)
        self._release()
        if self.status == "Releasing" and self._meets("no-bmc"):
            self.become(self._before_release)
            raise Refusal(503, "No answer from the BMC")

    def mark_broken(self, user, comment="", *, before_3_6=False):
        """The annotations stay, and since MAAS 3.6 the owner, unless it was powered off."""
        self.log_request("User marking node broken", user, comment)
        if self.status in RELEASABLE:
            self._release()
        self.become("Broken")
        self.power, self.error_description = "off", comment
        if before_3_6:
            self.owner = None

    def mark_fixed(self, user):
        """The annotations stay."""
        self.log_request("User marking node fixed", user)
        self.become("Deployed" if self._before_release == "Deployed" else "Ready")
        self.error_description = ""

    def advance(self):
        """Take one step of whatever MAAS does by itself."""
        if self.status == "Deploying" and self.message not in STAGES:  # a release stopped it
            self.fail("Node operation 'Deploying' timed out")
        elif self.status == "Deploying" and self.message != STAGES[-1]:
            self.message = STAGES[STAGES.index(self.message) + 1]
        elif self.status == "Deploying":
            self.become("Deployed")
            self.log("Deployed", level="INFO")
        elif self.status == "Disk erasing" and self._meets("erasure"):
            self.become("Failed disk erasing")
        elif self.status == "Disk erasing":
            self._release()
        elif self.status == "Releasing" and self._meets("power-off"):
            self.log("Failed to power off node", "No answer from the BMC", "ERROR")
            self.become(self._before_release)
        elif self.status == "Releasing" and self._meets("timeout"):
            self.log("Marking node failed", "Node operation 'Releasing' timed out", "ERROR")
            self.become("Releasing failed")
        elif self.status == "Releasing":
            self._finalize_release()

    def _meets(self, fault):
        return self.faults[:1] == [fault] and self.faults.pop(0)

    def _release(self):
        self._before_release, self.agent_name, self.series = self.status, "", ""
        self.become("Releasing")
        self.log("Releasing", level="INFO")
        if self.power == "off":
            self._finalize_release()

    def _finalize_release(self):
        self.become("Ready")
        self.log("Released", level="INFO")
        self.power, self.annotations, self.user_data = "off", {}, None

    def document(self):
        addresses = [self.address] if self.series else []
        links = [{"id": 1, "mode": "auto"} | ({"ip_address": self.address} if addresses else {})]
        spaces = [{"links": [{"subnet": {"cidr": "", "space": name}}]} for name in self.spaces]
        osystem, _, release = self.series.partition("/")
        return {
            "system_id": self.system_id,
            "resource_uri": f"/MAAS/api/2.0/machines/{self.system_id}/",
            "hostname": self.hostname,
            "fqdn": self.fqdn,
            "domain": {"id": 0, "name": self.domain},
            "zone": {"id": 1, "name": self.zone, "description": ""},
            "architecture": self.architecture,
            "cpu_count": self.cores,
            "memory": self.memory,
            "tag_names": list(self.tags),
            "status": STATUSES[self.status],
            "status_name": self.status,
            "status_message": self.message,
            "error_description": self.error_description,
            "power_state": self.power,
            "locked": self.locked,
            "owner": self.owner,
            "osystem": osystem,
            "distro_series": release,
            "ip_addresses": addresses,
            "boot_interface": {"id": 1, "name": "eth0", "links": links},
            "interface_set": [{"id": n, "name": f"eth{n}"} | it for n, it in enumerate(spaces)],
            "owner_data": dict(self.annotations),
            "workload_annotations": dict(self.annotations),
        }
