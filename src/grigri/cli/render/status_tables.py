"""Status as Juju's tables."""

import re
from collections import Counter

from grigri.cli.render.offers import offer_table, saas_table
from grigri.cli.render.status_document import (
    Entry,
    in_order,
    machine_condition,
    message,
    port_summary,
    state,
    walk_machines,
    walk_units,
)
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.domain.names import application_of

_MAX_VERSION_LENGTH = 15


def tabular(status: Entry, relations: list[Entry], color: bool) -> str:
    sections = [_model_table(status, color)]
    if status.get("application-endpoints"):
        sections.append(saas_table(status["application-endpoints"], color))
    if status.get("applications"):
        sections.append(_application_table(status, color))
    if any(walk_units(status)):
        sections.append(_unit_table(status, color))
    if status.get("machines"):
        sections.append(machine_table(status["machines"], color))
    if status.get("offers"):
        sections.append(offer_table(status["offers"], color))
    if relations:
        sections.append(_relation_table(relations, color))
    return "\n".join(sections)


def machine_table(machines: dict[str, Entry], color: bool) -> str:
    headers = ("Machine", "State", "Address", "Inst id", "Base", "AZ", "Message")
    rows = [_machine_row(name, machine) for name, machine in walk_machines(machines)]
    return table(headers, rows, states={"State"}, color=color)


def _machine_row(name: str, machine: Entry) -> list[object]:
    current, reason = machine_condition(machine)
    base = machine.get("base")
    zone = re.search(r"availability-zone=(\S+)", machine.get("hardware", ""))
    return [
        name,
        current,
        machine.get("dns-name"),
        machine.get("display-name") or machine.get("instance-id"),
        f"{base['name']}@{base['channel'].partition('/')[0]}" if base else "",
        zone and zone[1],
        abridged(reason),
    ]


def _model_table(status: Entry, color: bool) -> str:
    model = status["model"]
    cells = {
        "Model": model["name"],
        "Controller": model.get("controller"),
        "Cloud/Region": "/".join(filter(None, (model.get("cloud"), model.get("region")))),
        "Version": model.get("version"),
        "SLA": model.get("sla"),
        "Timestamp": status.get("controller", {}).get("timestamp"),
        "Notes": abridged(message(model, "model-status")),
    }
    shown = {header: cell for header, cell in cells.items() if cell}
    return table(list(shown), [list(shown.values())], color=color)


def _application_table(status: Entry, color: bool) -> str:
    wanted: Counter[str] = Counter()
    running: Counter[str] = Counter()
    for name, unit, _ in walk_units(status):
        wanted[application_of(name)] += 1
        running[application_of(name)] += state(unit, "juju-status") not in ("allocating", "lost")
    rows = [
        [
            name,
            _short_version(application.get("version", "")),
            state(application, "application-status"),
            wanted[name] if running[name] == wanted[name] else f"{running[name]}/{wanted[name]}",
            application.get("charm-name"),
            application.get("charm-channel"),
            application.get("charm-rev"),
            "yes" if application.get("exposed") else "no",
            abridged(message(application, "application-status")),
        ]
        for name, application in in_order(status["applications"])
    ]
    headers = ("App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Exposed", "Message")
    return table(headers, rows, right={"Scale", "Rev"}, states={"Status"}, color=color)


def _short_version(version: str) -> str:
    line = version.partition("\n")[0]
    return line if len(line) <= _MAX_VERSION_LENGTH else line[: _MAX_VERSION_LENGTH - 3] + "..."


def _unit_table(status: Entry, color: bool) -> str:
    rows = [
        [
            "  " * depth + name + ("*" if unit.get("leader") else ""),
            state(unit, "workload-status"),
            state(unit, "juju-status"),
            unit.get("machine"),
            unit.get("public-address"),
            port_summary(unit.get("open-ports")),
            abridged(_unit_message(unit)),
        ]
        for name, unit, depth in walk_units(status)
    ]
    headers = ("Unit", "Workload", "Agent", "Machine", "Public address", "Ports", "Message")
    return table(headers, rows, states={"Workload", "Agent"}, color=color)


def _unit_message(unit: Entry) -> str:
    workload, agent = message(unit, "workload-status"), message(unit, "juju-status")
    match state(unit, "juju-status"):
        case "executing":
            doing = re.match(r"running (?:action (\S+)|(\S+) hook)", agent)
            return f"({doing[1] or doing[2]}) {workload}" if doing else workload
        case "allocating" | "lost" | "failed" | "error":
            return workload or agent
        case _:
            return workload


def _relation_table(relations: list[Entry], color: bool) -> str:
    rows = [
        [
            *(relation[key] for key in ("provider", "requirer", "interface", "type")),
            ""
            if relation["status"] == "joined"
            else abridged(f"{relation['status']}  {relation.get('message', '')}"),
        ]
        for relation in sorted(relations, key=lambda r: (r["provider"], r["requirer"]))
    ]
    headers = ("Integration provider", "Requirer", "Interface", "Type", "Message")
    return table(headers, rows, color=color)
