"""The constraints of an allocation and the filters of a listing, checked as MAAS checks them."""

import re

from tests.support.maas.nodes import Refusal

_NOT_CONSTRAINTS = {"agent_name", "comment", "dry_run", "verbose", "bridge_all"}

ALLOCATION = {
    "arch": lambda node, values: {node.architecture, node.architecture.split("/")[0]} & {*values},
    "cpu_count": lambda node, values: node.cores >= float(values[0]),
    "interfaces": lambda node, values: {*_spaces(values[0])} <= {*node.spaces},
    "mem": lambda node, values: node.memory >= float(values[0]),
    "name": lambda node, values: values[0] in (node.hostname, node.fqdn),
    "not_subnets": lambda node, values: not {f"space:{each}" for each in node.spaces} & {*values},
    "not_tags": lambda node, values: not {*values} & {*node.tags},
    "storage": lambda node, values: node.disk_gb >= float(values[0].rpartition(":")[2]),
    "system_id": lambda node, values: node.system_id in values,
    "tags": lambda node, values: {*values} <= {*node.tags},
    "zone": lambda node, values: node.zone in values,
}
LISTING = {
    "agent_name": lambda node, values: node.agent_name in values,
    "hostname": lambda node, values: node.hostname in values,
    "id": lambda node, values: node.system_id in values,
    "owner": lambda node, values: node.owner in values,
}


def search(region, form, filters):
    faults = {key: ["No such constraint."] for key in form.keys() - filters - _NOT_CONSTRAINTS}
    for key in form.keys() & filters:
        if found := [fault for value in form[key] if (fault := _fault(region, key, value))]:
            faults[key] = found
    if faults:
        raise Refusal(400, faults)
    tests = [(filters[key], form[key]) for key in form.keys() & filters]
    return [node for node in region.nodes if all(test(node, values) for test, values in tests)]


def shortage(form):
    resolved = " ".join(f"{key}={','.join(form[key])}" for key in sorted(form.keys() & ALLOCATION))
    if not resolved:
        return "No machine available."
    if "system_id" in form:
        return f"No machine with system ID {form['system_id'][-1]} available."
    return f'No available machine matches constraints: {[*form.items()]} (resolved to "{resolved}")'


def _spaces(labelled):
    return re.findall(r"(?:^|;)[a-zA-Z0-9][\w-]*:space=([\w -]+)", labelled)


def _fault(region, key, value):
    match key:
        case "arch" if value.split("/")[0] not in {arch.split("/")[0] for _, arch in region.images}:
            return "Architecture not recognised."
        case "cpu_count" | "mem" if not re.fullmatch(r"[\d.]+", value):
            return "Invalid value: number required."
        case "storage" if not re.fullmatch(r"(\w+:)?[\d.]+", value):
            return "Malformed storage constraint."
        case "tags" if value not in region.tags:
            return f"No such tag(s): '{value}'."
        case "zone" if value not in region.zones:
            return f"No such zone(s): {value}."
        case "interfaces" if len({*_spaces(value)} & {*region.spaces}) != len(value.split(";")):
            return "Invalid interface constraint."
        case "not_subnets" if not region.spaces.get(value.removeprefix("space:")):
            return "No matching subnets found."
    return None
