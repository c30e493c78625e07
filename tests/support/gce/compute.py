"""One project. A change is accepted at once, and ends on its operation's second wait."""

import base64
import copy
import itertools
import uuid
from dataclasses import dataclass, field

from tests.support.gce import validation
from tests.support.gce.listings import page_of
from tests.support.gce.offerings import HOME, LINK, offerings
from tests.support.gce.refusal import Refusal, demand, not_found

QUOTA = "Quota 'CPUS' exceeded.  Limit: 8.0 in region us-east1."


@dataclass
class Switches:
    out_of_quota: bool = False
    exhausted_zones: set = field(default_factory=set)
    unreachable_zones: set = field(default_factory=set)
    lagging: bool = False  # Listings leave out instances and disks.
    stalled: bool = False  # No operation ends.


class Compute:
    def __init__(self, guests):
        self.guests = guests
        self.switches = Switches()
        self.resources = {}
        self._operations = {}  # by name: the document, and what ends it
        self._by_request = {}
        self._stopping = []
        self._numbers = itertools.count(2)
        for path, fields in offerings():
            self.put(path, fields)

    def put(self, path, fields):
        names = {"name": path.rpartition("/")[2], "selfLink": LINK + path}
        if path.split("/")[-2] in ("instances", "disks"):
            names["zone"] = LINK + path.rsplit("/", 2)[0]
        self.resources[path] = fields | names
        return self.resources[path]

    def all(self, collection):
        return [
            it for path, it in list(self.resources.items()) if path.split("/")[-2] == collection
        ]

    def leftovers(self):
        return [it["name"] for kind in ("instances", "disks", "firewalls") for it in self.all(kind)]

    def instance(self, name):
        return next(each for each in self.all("instances") if each["name"] == name)

    def user_data(self, name):
        """As cloud-init's GCE data source reads it."""
        metadata = {each["key"]: each["value"] for each in self.instance(name)["metadata"]["items"]}
        data = metadata["user-data"].encode()
        return base64.b64decode(data) if metadata.get("user-data-encoding") == "base64" else data

    def openings(self, name):
        """What the firewall lets in to an instance from outside: "80/tcp 0.0.0.0/0"."""
        tags = set(self.instance(name)["tags"]["items"])
        return {
            f"{ports}/{allowed['IPProtocol']} {cidr}".lstrip("/")
            for rule in self.all("firewalls")
            if tags.intersection(rule["targetTags"])
            for allowed in rule["allowed"]
            for ports in allowed.get("ports", [""])
            for cidr in rule.get("sourceRanges", [])
        }

    def look_up(self, link):
        path = link.removeprefix(LINK)
        path = path if path.startswith("projects/") else f"{HOME}/{path}"
        if path not in self.resources:
            raise not_found(path)
        return self.resources[path]

    def answer(self, call):
        path = call.method["path"].format_map(call.parameters)
        collection, verb = call.name.split(".")
        if not (path.startswith(f"{HOME}/") or collection == "images"):
            raise Refusal(403, "forbidden", f"Required 'compute.{call.name}' permission for {path}")
        if "zone" in call.parameters:
            self.look_up(f"zones/{call.parameters['zone']}")
        match verb:
            case "get":
                return self.look_up(path)
            case "getFromFamily":
                return self.look_up(f"{path.replace('/family/', '/')}-v1")
            case "list":
                inside = [it for at, it in self.resources.items() if at.rpartition("/")[0] == path]
                items, more = page_of(inside, call.parameters)
                return more | ({"items": items} if items else {})
            case "aggregatedList":
                listing = copy.deepcopy(self._aggregate(collection, call.parameters))
                self._end_stops()
                return listing
            case "wait":
                return self._wait(call.parameters["operation"])
        return self._begin(call, path)

    def _aggregate(self, collection, parameters):
        items, more = page_of([] if self.switches.lagging else self.all(collection), parameters)
        scopes = {"zones/us-east1-b": {"warning": {"code": "NO_RESULTS_ON_PAGE"}}}
        for item in items:
            scope = scopes.setdefault(item["zone"].removeprefix(f"{LINK}{HOME}/"), {})
            scope.pop("warning", None)
            scope.setdefault(collection, []).append(item)
        lost = [f"zones/{zone}" for zone in self.switches.unreachable_zones]
        return more | {"items": scopes} | ({"unreachables": lost} if lost else {})

    def _begin(self, call, path):
        request_id = call.parameters["requestId"]
        demand(uuid.UUID(request_id).int, "The zero UUID is not supported.")
        if request_id not in self._by_request:
            end = getattr(self, f"_{call.name.replace('.', '_').lower()}")(path, call)
            operation = {"name": f"operation-{next(self._numbers)}", "status": "PENDING"}
            if zone := call.parameters.get("zone"):
                operation["zone"] = f"{LINK}{HOME}/zones/{zone}"
            self._operations[operation["name"]] = operation, end
            self._by_request[request_id] = operation
        return self._by_request[request_id]

    def _wait(self, name):
        operation, end = self._operations[name]
        if operation["status"] == "PENDING":
            operation["status"] = "RUNNING"
        elif operation["status"] == "RUNNING" and not self.switches.stalled:
            operation["status"] = "DONE"
            try:
                end()
            except Refusal as refusal:
                operation.update(refusal.as_outcome())
        return operation

    def _vacant(self, collection, body):
        if (path := f"{collection}/{body['name']}") in self.resources:
            raise Refusal(409, "alreadyExists", f"The resource '{path}' already exists")
        return path

    def _remove(self, resource):
        self.resources.pop(resource["selfLink"].removeprefix(LINK), None)

    def _instances_insert(self, path, call):
        validation.check_instance(call.body, self.look_up)
        kind = {"machineType": self.look_up(call.body["machineType"])["selfLink"]}
        fields = call.body | kind | {"status": "PROVISIONING", "disks": []}
        instance = self.put(self._vacant(path, call.body), fields)

        def end():
            if refusal := self._shortage(call.parameters["zone"]):
                self._remove(instance)
                raise refusal
            self._power_on(instance, call.body["disks"][0])

        return end

    def _shortage(self, zone):
        if self.switches.out_of_quota:
            return Refusal(403, "QUOTA_EXCEEDED", QUOTA)
        if zone in self.switches.exhausted_zones:
            words = f"The zone '{HOME}/zones/{zone}' does not have enough resources available."
            return Refusal(503, "ZONE_RESOURCE_POOL_EXHAUSTED", words)
        return None

    def _power_on(self, instance, boot):
        name, number, wanted = instance["name"], next(self._numbers), boot["initializeParams"]
        fields = {key: wanted[key] for key in ("sourceImage", "labels")}
        fields |= {"sizeGb": wanted["diskSizeGb"], "type": wanted.get("diskType", "pd-standard")}
        disk = self.put(f"{instance['zone'].removeprefix(LINK)}/disks/{name}", fields)
        attached = {"source": disk["selfLink"], "diskSizeGb": disk["sizeGb"], "deviceName": "boot"}
        instance["disks"] = [
            attached | {key: boot.get(key, False) for key in ("boot", "autoDelete")}
        ]
        guest = self.guests and self.guests.start(name, self.user_data(name))
        (interface,) = instance["networkInterfaces"]
        interface["networkIP"] = guest or f"10.142.{number // 250}.{number % 250 + 2}"
        for nat in interface.get("accessConfigs", []):
            nat["natIP"] = guest or f"203.0.113.{number % 250 + 2}"
        instance["status"] = "RUNNING"

    def _instances_delete(self, path, _call):
        instance = self.look_up(path)
        instance["status"] = "STOPPING"
        return lambda: self.destroy(instance)

    def _instances_stop(self, path, _call):
        """It ends by itself, when instances are next listed."""
        instance = self.look_up(path.rpartition("/")[0])
        if instance["status"] != "TERMINATED":
            instance["status"] = "STOPPING"
            self._stopping.append(instance)
        return lambda: None

    def _end_stops(self):
        while self._stopping:
            instance = self._stopping.pop()
            instance["status"] = "TERMINATED"
            for nat in instance["networkInterfaces"][0].get("accessConfigs", []):
                nat.pop("natIP", None)  # An ephemeral address is given up.

    def _instances_start(self, path, call):
        instance = self.look_up(path.rpartition("/")[0])
        if instance["status"] != "TERMINATED":
            raise Refusal(400, "resourceNotReady", f"The resource '{path}' is not ready")

        def end():
            if refusal := self._shortage(call.parameters["zone"]):
                raise refusal
            for nat in instance["networkInterfaces"][0].get("accessConfigs", []):
                nat["natIP"] = f"203.0.113.{next(self._numbers) % 250 + 2}"
            instance["status"] = "RUNNING"

        return end

    def destroy(self, instance):
        if self.guests:
            self.guests.stop(instance["name"])
        for disk in instance["disks"]:
            if disk.get("autoDelete"):
                self.resources.pop(disk["source"].removeprefix(LINK), None)
        self._remove(instance)

    def _instances_attachdisk(self, path, call):
        instance, disk = self.look_up(path.rpartition("/")[0]), self.look_up(call.body["source"])
        demand(disk["zone"] == instance["zone"], "Disk must be in the instance's zone.")
        self._unused(disk)
        return lambda: instance["disks"].append(call.body)

    def _instances_detachdisk(self, path, call):
        disks = self.look_up(path.rpartition("/")[0])["disks"]
        named = [each for each in disks if each["deviceName"] == call.parameters["deviceName"]]
        demand(named, "No attached disk found with that device name.")
        return lambda: disks.remove(named[0])

    def _unused(self, disk):
        for instance in self.all("instances"):
            if any(each["source"] == disk["selfLink"] for each in instance["disks"]):
                words = f"The disk '{disk['name']}' is already being used by '{instance['name']}'"
                raise Refusal(400, "resourceInUseByAnotherResource", words)

    def _disks_insert(self, path, call):
        validation.check_labels(call.body["labels"])
        demand(int(call.body["sizeGb"]) >= 10, "Disk size cannot be smaller than 10 GB.")
        path = self._vacant(path, call.body)
        return lambda: self.put(path, call.body | {"labelFingerprint": uuid.uuid4().hex})

    def _disks_setlabels(self, path, call):
        disk = self.look_up(path.rpartition("/")[0])
        if call.body.get("labelFingerprint") != disk["labelFingerprint"]:
            raise Refusal(412, "conditionNotMet", "Labels fingerprint is invalid.")
        return lambda: disk.update(labels=call.body["labels"], labelFingerprint=uuid.uuid4().hex)

    def _disks_delete(self, path, _call):
        self._unused(disk := self.look_up(path))
        return lambda: self._remove(disk)

    def _firewalls_insert(self, path, call):
        validation.check_firewall(call.body, self.look_up)
        self.put(self._vacant(path, call.body), call.body)
        return lambda: None

    def _firewalls_delete(self, path, _call):
        rule = self.look_up(path)
        return lambda: self._remove(rule)
