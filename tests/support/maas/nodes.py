"""A MAAS node: its states, and its document, which like the real one never shows `agent_name`."""

from dataclasses import dataclass, field

STATUSES = {
    "Ready": 4,
    "Deployed": 6,
    "Deploying": 9,
    "Allocated": 10,
    "Failed deployment": 11,
    "Releasing": 12,
    "Disk erasing": 14,
}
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
    owner: str | None = None
    agent_name: str = ""
    series: str = ""
    user_data: bytes | None = None
    annotations: dict[str, str] = field(default_factory=dict)
    events: list[tuple[str, str]] = field(default_factory=list)  # (level, text), the oldest first

    @property
    def fqdn(self):
        return f"{self.hostname}.{self.domain}"

    def acquire(self, user, agent_name="", comment=""):
        self.status, self.owner, self.agent_name = "Allocated", user, agent_name
        self.events.append(("DEBUG", f"({user}) - {comment}" if comment else f"({user})"))

    def fail(self, message):
        self.status, self.message = "Failed deployment", message

    def advance(self):
        """Take one step of whatever MAAS does by itself."""
        if self.status == "Deploying" and self.message != STAGES[-1]:
            self.message = STAGES[STAGES.index(self.message) + 1]
        elif self.status == "Deploying":
            self.status = self.message = "Deployed"
        elif self.status == "Disk erasing":
            self.status, self.agent_name = "Releasing", ""
        elif self.status == "Releasing":
            self.status, self.message, self.power = "Ready", "Released", "off"
            self.owner, self.annotations, self.series, self.user_data = None, {}, "", None

    def document(self):
        addresses = [self.address] if self.series else []
        links = [{"id": 1, "mode": "auto"} | ({"ip_address": self.address} if addresses else {})]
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
            "power_state": self.power,
            "locked": self.locked,
            "owner": self.owner,
            "osystem": osystem,
            "distro_series": release,
            "ip_addresses": addresses,
            "boot_interface": {"id": 1, "name": "eth0", "links": links},
            "owner_data": dict(self.annotations),
            "workload_annotations": dict(self.annotations),
        }
