"""What MAAS does for each operation. A form maps each field's name to a list of values."""

import base64
import re

from tests.support.maas import searches
from tests.support.maas.nodes import RELEASABLE, STAGES, Node, Refusal

ADMIN = "admin"
_MOST_EVENTS = 1000


class Region:
    def __init__(self, guests):
        self.guests = guests
        self.zones = ["east", "west"]
        self.tags = ["gpu", "ssd"]
        self.spaces = {"main": ["10.20.0.0/24"], "storage": ["10.21.0.0/24"], "empty": []}
        self.images = [
            ("grub-efi/uefi", "arm64/generic"),
            ("ubuntu/jammy", "amd64/ga-22.04"),
            ("ubuntu/noble", "amd64/ga-24.04"),
            ("debian12", "amd64/generic"),
        ]
        self.nodes = [
            Node(f"x{n}k7ab", f"node-{n}", self.zones[n % 2], f"10.20.0.{10 + n}")
            for n in range(10)
        ]
        self.paused = False  # Otherwise each listing lets every node take a step.
        self.erases_disks = False
        self.vm_host_zone = None  # With a VM host, an allocation that finds no node composes one.
        self.most_taken = 0

    def node(self, name):
        return next(node for node in self.nodes if name in (node.system_id, node.hostname))

    def taken(self):
        return [node.hostname for node in self.nodes if node.owner]

    def is_visible(self, user, node):
        return user == ADMIN or node.owner in (None, user)

    def version(self, _user, _form):
        return {"version": "3.7.3", "subversion": "", "capabilities": []}

    def whoami(self, user, _form):
        return {"username": user, "email": "", "is_superuser": user == ADMIN, "is_local": True}

    def list_zones(self, _user, _form):
        return [{"id": n, "name": name, "description": ""} for n, name in enumerate(self.zones)]

    def list_tags(self, _user, _form):
        return [{"name": name, "definition": "", "comment": ""} for name in self.tags]

    def list_spaces(self, _user, _form):
        return [
            {"id": n, "name": name, "subnets": [{"cidr": cidr} for cidr in subnets]}
            for n, (name, subnets) in enumerate(self.spaces.items())
        ]

    def list_images(self, _user, _form):
        return [{"name": name, "architecture": arch} for name, arch in self.images]

    def list_events(self, user, form):
        limit = int(_one(form, "limit") or 100)
        if limit > _MOST_EVENTS:
            raise Refusal(400, f"Requested number of events {limit} is greater than limit: 1000")
        events = [
            event
            for node in self.nodes
            if node.system_id in form.get("id", [node.system_id]) and self.is_visible(user, node)
            for event in node.events
            if event["level"] != "DEBUG" or _one(form, "level") == "DEBUG"
            if event["id"] < float(_one(form, "before") or "inf")
        ]
        events = sorted(events, key=lambda event: -event["id"])[:limit]
        return {"count": len(events), "events": events}

    def list_machines(self, user, form):
        for node in () if self.paused else self.nodes:
            node.advance()
        self.nodes = [node for node in self.nodes if node.owner or not node.dynamic]
        found = searches.search(self, form, searches.LISTING)
        return [node.document() for node in found if self.is_visible(user, node)]

    def read(self, _user, _form, node):
        return node.document()

    def allocate(self, user, form):
        free = [n for n in searches.search(self, form, searches.ALLOCATION) if n.status == "Ready"]
        if not free and "system_id" not in form:
            free = self._compose(form)
        if not free:
            raise Refusal(409, searches.shortage(form))
        node = min(free, key=lambda node: node.cores + node.memory / 1024)
        self._acquire(user, form, node)
        return node.document()

    def set_workload_annotations(self, user, form, node):
        if node.owner != user:
            raise Refusal(409, "Cannot set workload annotation: it hasn't been acquired.")
        if not all(re.fullmatch(r"[\w.-]+", key) for key in form):
            raise Refusal(500, "Invalid character in key name")
        notes = node.annotations | {key: values[-1] for key, values in form.items()}
        node.annotations = {key: value for key, value in notes.items() if value}
        return node.document()

    def deploy(self, user, form, node):
        if node.status not in ("Ready", "Allocated"):
            raise Refusal(409, f"Can't deploy a machine that is in the '{node.status}' state")
        series = self._series(node, _one(form, "distro_series") or "noble")
        user_data = base64.b64decode("".join(_one(form, "user_data").split()), validate=True)
        if node.status == "Ready":
            self._acquire(user, form, node)
        node.series, node.user_data = series, user_data
        node.become("Deploying")
        node.message, node.power = STAGES[0], "on"
        if self.guests:
            node.address = self.guests.start(node.system_id, user_data)
        return node.document()

    def release(self, user, form, node):
        if node.status in RELEASABLE:
            (node.erase if self.erases_disks else node.release)(user, _one(form, "comment"))
            if self.guests:
                self.guests.stop(node.system_id)
        elif node.status not in ("Ready", "Releasing"):
            state = f"its current state ('{node.status}')"
            raise Refusal(409, f"Machine cannot be released in {state}.")
        return node.document()

    def query_power_state(self, _user, _form, node):
        """Only a query, or MAAS's poll every few minutes, notices a system's own shutdown."""
        if node.has_shut_down:
            node.power, node.has_shut_down = "off", False
        return {"state": node.power}

    def power_off(self, user, _form, node):
        node.log_request("User powering down node", user)
        if node.power == "unknown":  # Its power type is manual.
            return None
        node.power = "off"
        return node.document()

    def power_on(self, user, form, node):
        if node.owner is None:
            raise Refusal(409, "Can't start node: it hasn't been allocated.")
        if node.status == "Allocated":
            return self.deploy(user, form, node)
        node.log_request("User powering up node", user)
        node.power = "unknown" if node.power == "unknown" else "on"
        return node.document()

    def _compose(self, form):
        """The name and the shunned subnets count for nothing here, and the host has no tags."""
        if self.vm_host_zone is None or "tags" in form:
            return []
        if _one(form, "zone") not in ("", self.vm_host_zone):
            return []
        number = len(self.nodes)
        node = Node(f"vm{number}ab", f"vm-{number}", self.vm_host_zone, f"10.20.0.{10 + number}")
        node.cores, node.memory = int(_one(form, "cpu_count") or 1), int(_one(form, "mem") or 2048)
        node.dynamic = True
        self.nodes.append(node)
        return [node]

    def _acquire(self, user, form, node):
        node.acquire(user, _one(form, "agent_name"), _one(form, "comment"))
        self.most_taken = max(self.most_taken, len(self.taken()))

    def _series(self, node, asked):
        for name, arch in self.images:
            full = name if "/" in name else f"custom/{name}"
            fits = arch.split("/")[0] == node.architecture.split("/")[0]
            if fits and asked in (full, full.partition("/")[2]):
                return full
        raise Refusal(400, {"distro_series": [f"'{asked}' is not a valid distro_series."]})


def _one(form, key):
    return form.get(key, [""])[-1]
