"""One account's drives and servers. Each passing state lasts until it has been seen once."""

import base64
import copy
import itertools
import uuid

GIB = 2**30
LIMITS = {
    "cpu": {"min": 250, "max": 80000},
    "cpu_per_smp": {"min": 1000, "max": 2200},
    "mem": {"min": GIB // 4, "max": 128 * GIB},
    "smp": {"min": 1, "max": 40},
}
LIBRARY = [
    {"uuid": str(uuid.UUID(int=n)), "name": name, "image_type": kind, "arch": arch, "size": 3 * GIB}
    for n, (name, kind, arch) in enumerate(
        [
            ("Ubuntu 24.04", "install", "64"),
            ("Ubuntu 24.04", "preinst", "32"),
            ("Ubuntu 24.04 LTS Desktop", "preinst", "64"),
            ("Ubuntu 24.04 LTS", "preinst", "64"),
            ("Ubuntu 22.04 LTS", "preinst", "64"),
            ("Debian 12.5", "preinst", "64"),
        ]
    )
]
_NEXT = {"cloning_dst": "unmounted", "starting": "running", "stopping": "stopped"}
_SERVER_FIELDS = {"name", "cpu", "mem", "vnc_password", "smp", "drives", "nics", "meta"}


class Refusal(Exception):
    def __init__(self, status, kind, message, point=None):
        self.status = status
        self.body = [{"error_type": kind, "error_message": message, "error_point": point}]


def _require(condition, point, message):
    if not condition:
        raise Refusal(400, "validation", message, point)


def _one(objects, key):
    if key not in objects:
        raise Refusal(404, "notexist", f"Object with uuid {key} does not exist")
    return objects[key]


class Account:
    def __init__(self, guests=None):
        self.servers, self.drives = {}, {}
        self._guests, self._hosts, self._booted = guests, itertools.count(1), {}

    def user_data(self, key):
        """As cloud-init's data source reads it."""
        meta = self.servers[key]["meta"]
        text = meta["cloudinit-user-data"]
        assert "ssh_public_key" in meta
        is_encoded = "cloudinit-user-data" in meta.get("base64_fields", "").split(",")
        return base64.b64decode(text) if is_encoded else text.encode()

    def answer(self, method, path, query, body):
        """The status and the document. A list is paged by the caller."""
        match method, path, query.get("do"):
            case "GET", ["capabilities"], None:
                return 200, {"servers": LIMITS}
            case "GET", ["libdrives"], None:
                return 200, LIBRARY
            case "GET", ["servers" | "drives" as kind, "detail"], None:
                return 200, [self._seen(each) for each in getattr(self, kind).values()]
            case "GET", ["servers" | "drives" as kind, key], None:
                return 200, self._seen(_one(getattr(self, kind), key))
            case "POST", ["libdrives", key, "action"], "clone":
                return 202, {"objects": [self.clone(key, body or {})]}
            case "POST", ["servers"], None:
                return 201, {"objects": [self.create(each) for each in body["objects"]]}
            case "POST", ["servers", key, "action"], "start" | "stop" | "shutdown" as action:
                self._switch(_one(self.servers, key), action)
                return 202, {"action": action, "result": "success", "uuid": key}
            case "DELETE", ["servers" | "drives" as kind, key], None:
                self._delete(getattr(self, kind), key)
                return 204, None
        raise Refusal(405, "validation", f"{method} is not allowed on {path}")

    def clone(self, key, wanted):
        source = _one({each["uuid"]: each for each in LIBRARY}, key)
        _require(wanted.keys() <= {"name", "size", "media"}, None, "Unknown field")
        size = wanted.get("size", source["size"])
        _require(size >= source["size"], "size", "A clone cannot be smaller than its source")
        drive = {"uuid": str(uuid.uuid4()), "name": wanted.get("name", source["name"])}
        drive |= {"size": size, "status": "cloning_dst", "meta": {"description": source["name"]}}
        return self.drives.setdefault(drive["uuid"], drive)

    def create(self, wanted):
        _require(wanted.keys() <= _SERVER_FIELDS, None, "Unknown field")
        for field in ("name", "cpu", "mem", "vnc_password"):
            _require(wanted.get(field), field, "This field is required")
        server = {"smp": 1, "drives": [], "nics": [], "meta": {}} | copy.deepcopy(wanted)
        sizes = server | {"cpu_per_smp": server["cpu"] // server["smp"]}
        for field, limit in LIMITS.items():
            _require(limit["min"] <= sizes[field] <= limit["max"], field, "Out of range")
        for key, value in server["meta"].items():
            _require(len(key) <= 32 and isinstance(value, str), "meta", f"Invalid key {key}")
        for slot in server["drives"]:
            _require({"dev_channel", "device"} <= slot.keys(), "drives", "This field is required")
            drive = _one(self.drives, slot["drive"])
            if drive["status"] != "unmounted":
                raise Refusal(403, "permission", f"Cannot mount a drive that is {drive['status']}")
            drive["status"], slot["drive"] = "mounted", {"uuid": drive["uuid"]}
        for nic in server["nics"]:
            nic["runtime"] = None
        server |= {"uuid": str(uuid.uuid4()), "status": "stopped"}
        return self.servers.setdefault(server["uuid"], server)

    def _switch(self, server, action):
        needed, passing = ("stopped", "starting") if action == "start" else ("running", "stopping")
        if server["status"] != needed:
            words = f'Cannot {action} guest in state "{server["status"]}"'
            raise Refusal(403, "permission", words)
        server["status"] = passing

    def _seen(self, thing):
        seen = copy.deepcopy(thing)
        thing["status"] = _NEXT.get(thing["status"], thing["status"])
        for nic in thing.get("nics", ()):
            if thing["status"] != "running":
                nic["runtime"] = None
            elif not nic["runtime"]:
                nic["runtime"] = {"ip_v4": {"uuid": self._boot(thing["uuid"])}, "ip_v6": None}
        return seen

    def _boot(self, key):
        if key not in self._booted and self._guests:
            self._booted[key] = self._guests.start(key, self.user_data(key))
        return self._booted.setdefault(key, f"203.0.113.{next(self._hosts)}")

    def _delete(self, objects, key):
        thing = _one(objects, key)
        if thing["status"] not in ("stopped", "unmounted", "unavailable"):
            raise Refusal(403, "permission", f'Cannot delete in state "{thing["status"]}"')
        for slot in objects.pop(key).get("drives", ()):
            self.drives[slot["drive"]["uuid"]]["status"] = "unmounted"
        if self._guests:
            self._guests.stop(key)
