"""Which method, path and `op` reach which operation, and the description that clients read."""

import re

from tests.support.maas.nodes import Refusal

ROOT = "/MAAS/api/2.0/"

# By handler: its path, and the region's operation for each (method, op).
_HANDLERS = {
    "BootResources": ("boot-resources/", {("GET", None): "list_images"}),
    "Events": ("events/", {("GET", "query"): "list_events"}),
    "Machines": ("machines/", {("GET", None): "list_machines", ("POST", "allocate"): "allocate"}),
    "Machine": (
        "machines/{system_id}/",
        {("GET", None): "read", ("GET", "query_power_state"): "query_power_state"}
        | {("POST", op): op for op in ("deploy", "release", "set_workload_annotations")}
        | {("POST", op): op for op in ("power_off", "power_on")},
    ),
    "Spaces": ("spaces/", {("GET", None): "list_spaces"}),
    "Tags": ("tags/", {("GET", None): "list_tags"}),
    "Users": ("users/", {("GET", "whoami"): "whoami"}),
    "Version": ("version/", {("GET", None): "version"}),
    "Zones": ("zones/", {("GET", None): "list_zones"}),
}


def route(method, path, op):
    """The operation's name, and the system id in the path if there is one."""
    for pattern, operations in _HANDLERS.values():
        if found := re.fullmatch(re.escape(ROOT) + pattern.format(system_id="([^/]+)"), path):
            if (method, op) not in operations:
                raise Refusal(400, f"Unrecognised signature: method={method} op={op}")
            return operations[method, op], next(iter(found.groups()), None)
    raise Refusal(404, f"Unknown API endpoint: {path}.")


def description(origin):
    resources = []
    for name, (path, operations) in _HANDLERS.items():
        handler = {
            "name": f"{name}Handler",
            "doc": name,
            "path": ROOT + path,
            "uri": origin + ROOT + path,
            "params": re.findall(r"{(\w+)}", path),
            "actions": [
                {"name": op or "read", "op": op, "method": method, "restful": not op, "doc": ""}
                for method, op in operations
            ],
        }
        resources.append({"name": handler["name"], "anon": None, "auth": handler})
    return {"doc": "MAAS API", "hash": "0", "handlers": [], "resources": resources}
