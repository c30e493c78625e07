"""A model's snapshot as text: Juju's tabular, oneline and summary formats.

Juju's oneline and summary leave out why a machine failed. These end with a line for each such one.
"""

import ipaddress
import re
from collections import Counter
from collections.abc import Iterable

from grigri.cli.render.colors import color_of, paint
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged, one_line
from grigri.domain.names import natural_order
from grigri.domain.ports import PortRange
from grigri.domain.status import is_held
from grigri.wire.rollouts import RolloutStatus
from grigri.wire.snapshot import MachineStatus, ModelSnapshot, RelationStatus, UnitStatus

_MAX_VERSION_LENGTH = 15
_PROBLEMS = ("error", "down", "blocked", "terminated")
_NOT_RUNNING = ("allocating", "lost", "stopped", "rebooting")


def tabular(
    snapshot: ModelSnapshot, controller: str, timestamp: str, *, relations: bool, color: bool
) -> str:
    tables = [_model_table(snapshot, controller, timestamp, color)]
    if snapshot.remote_applications:
        tables.append(_saas_table(snapshot, color))
    if snapshot.applications:
        tables.append(_application_table(snapshot, color))
    if rows := _rollout_rows(snapshot):
        headers = ("Rollout", "From", "To", "Status", "Done", "Message")
        tables.append(table(headers, rows, right={"Done"}, states={"Status"}, color=color))
    if snapshot.units:
        tables.append(_unit_table(snapshot, color))
    if snapshot.machines:
        tables.append(machine_table(snapshot.machines.values(), color))
    if snapshot.offers:
        tables.append(_offer_table(snapshot, color))
    if snapshot.relations and relations:
        tables.append(_relation_table(snapshot.relations, color))
    return "\n".join(tables)


def oneline(snapshot: ModelSnapshot, color: bool) -> str:
    lines = []
    for unit in snapshot.nested_units:
        agent, workload = _painted(unit.agent.state, color), _painted(unit.workload.state, color)
        start = f"{_indent(unit)}- {unit.name}: {one_line(unit.public_address)}"
        lines.append(f"{start} (agent:{agent}, workload:{workload}) {port_summary(unit.ports)}")
    return _joined([*lines, *_failed_machines(snapshot, color)])


def summary(snapshot: ModelSnapshot, color: bool) -> str:
    machines, units = snapshot.machines.values(), snapshot.units.values()
    applications, remotes = snapshot.applications.values(), snapshot.remote_applications.values()
    rows = [
        ("Running on subnets:", ", ".join(_subnets(each.public_address for each in machines))),
        ("Utilizing ports:", port_summary(ports for unit in units for ports in unit.ports)),
        *_counts("# Machines:", [_condition(machine)[0] for machine in machines]),
        *_counts("# Units:", [unit.workload.state for unit in units]),
        ("# Applications:", f"({len(applications)})"),
        *((each.name, f"{int(bool(each.exposed))}/1  exposed") for each in applications),
        ("", ""),
        ("# Remote:", f"({len(remotes)})"),
        *((each.name, each.url) for each in remotes),
    ]
    width = max(len(label) for label, _ in rows)
    lines = [
        f"{paint(label.rjust(width), color_of(label[:-1]) if color else None)}  {value}"
        for label, value in rows
    ]
    failures = _failed_machines(snapshot, color)
    return _joined([*lines, "", *failures] if failures else lines)


def has_problems(snapshot: ModelSnapshot) -> bool:
    """Whether `why` would have something to say."""
    statuses = [
        *(status for each in snapshot.machines.values() for status in (each.agent, each.instance)),
        *(status for each in snapshot.units.values() for status in (each.agent, each.workload)),
        *(each.status for each in snapshot.applications.values()),
        *(each.status for each in snapshot.remote_applications.values()),
        *(each.status for each in snapshot.storage),
    ]
    if any(a.rollout and a.rollout.state == "failed" for a in snapshot.applications.values()):
        return True
    has_failing_job = snapshot.model.life == "alive" and bool(snapshot.model.status.message)
    return has_failing_job or any(status.state in _PROBLEMS for status in statuses)


def port_summary(ranges: Iterable[PortRange]) -> str:
    """Like "icmp 80,443,8000-8002/tcp 53/udp"."""
    spans: dict[str, list[list[int]]] = {}
    for ports in sorted(set(ranges)):
        known = spans.setdefault(ports.protocol, [])
        if known and known[-1][1] == ports.first - 1:
            known[-1][1] = ports.last
        else:
            known.append([ports.first, ports.last])
    return " ".join(
        protocol
        if protocol == "icmp"
        else ",".join(str(a) if a == b else f"{a}-{b}" for a, b in known) + f"/{protocol}"
        for protocol, known in spans.items()
    )


def _indent(unit: UnitStatus) -> str:
    return "  " if unit.principal else ""


def _condition(machine: MachineStatus) -> tuple[str, str]:
    """A machine's state and its reason. Its instance's failure is an error too."""
    agent, instance = machine.agent, machine.instance
    if agent.state != "error" and instance.state.endswith("error"):
        return "error", instance.message or agent.message
    return agent.state, agent.message or instance.message


def _model_table(snapshot: ModelSnapshot, controller: str, timestamp: str, color: bool) -> str:
    model = snapshot.model
    cells = {
        "Model": model.name,
        "Controller": controller,
        "Cloud/Region": "/".join(filter(None, (model.cloud, model.region))),
        "Version": model.version,
        "SLA": "unsupported",
        "Timestamp": timestamp,
        "Notes": abridged(model.status.message),
    }
    shown = {header: cell for header, cell in cells.items() if cell}
    return table(list(shown), [list(shown.values())], color=color)


def _saas_table(snapshot: ModelSnapshot, color: bool) -> str:
    """Every offer is of this controller, which Juju calls the local store."""
    rows = [[r.name, r.status.state, "local", r.url] for r in snapshot.remote_applications.values()]
    return table(("SAAS", "Status", "Store", "URL"), rows, states={"Status"}, color=color)


def _application_table(snapshot: ModelSnapshot, color: bool) -> str:
    units = snapshot.units.values()
    wanted = Counter(unit.application for unit in units)
    running = Counter(u.application for u in units if u.agent.state not in _NOT_RUNNING)
    rows = [
        [
            name := application.name,
            _short_version(application.workload_version),
            application.status.state,
            wanted[name] if running[name] == wanted[name] else f"{running[name]}/{wanted[name]}",
            application.charm.name,
            application.channel,
            application.charm.revision,
            "yes" if application.exposed else "no",
            abridged(application.status.message),
        ]
        for application in snapshot.applications.values()
    ]
    headers = ("App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Exposed", "Message")
    return table(headers, rows, right={"Scale", "Rev"}, states={"Status"}, color=color)


def _rollout_rows(snapshot: ModelSnapshot) -> list[list[object]]:
    """One that was rolled back stays until the next refresh, with its cause."""
    return [
        [name, r.old_charm, r.new_charm, r.state, f"{r.done}/{r.total}", _news_of(r)]
        for name, application in snapshot.applications.items()
        if (r := application.rollout) and r.state != "completed"
    ]


def _news_of(rollout: RolloutStatus) -> str:
    has_turned = rollout.going_back and rollout.failure and rollout.failure != rollout.message
    news = abridged(rollout.message)
    return f"{news}; failed at {abridged(rollout.failure)}" if has_turned else news


def _short_version(version: str) -> str:
    line = version.partition("\n")[0]
    return line if len(line) <= _MAX_VERSION_LENGTH else line[: _MAX_VERSION_LENGTH - 3] + "..."


def _unit_table(snapshot: ModelSnapshot, color: bool) -> str:
    """During a rollout, it shows each unit's charm."""
    is_rolling = any(a.rollout and not a.rollout.has_ended for a in snapshot.applications.values())
    rows = [
        [
            _indent(unit) + unit.name + ("*" if unit.leader else ""),
            unit.workload.state,
            unit.agent.state,
            *[unit.charm] * is_rolling,
            "" if unit.principal else unit.machine,
            unit.public_address,
            port_summary(unit.ports),
            abridged(_unit_message(unit)),
        ]
        for unit in snapshot.nested_units
    ]
    headers = ("Unit", "Workload", "Agent", *["Charm"] * is_rolling)
    headers += ("Machine", "Public address", "Ports", "Message")
    return table(headers, rows, states={"Workload", "Agent"}, color=color)


def _unit_message(unit: UnitStatus) -> str:
    match unit.agent.state:
        case "executing":
            doing = re.match(r"running (?:action (\S+)|(\S+) hook)", unit.agent.message)
            return f"({doing[1] or doing[2]}) {unit.message}" if doing else unit.message
        case "idle" if is_held(unit.agent.message):
            return f"({unit.agent.message}) {unit.message}"
        case "allocating" | "lost":
            return unit.message or unit.agent.message
        case _:
            return unit.message


def machine_table(machines: Iterable[MachineStatus], color: bool) -> str:
    headers = ("Machine", "State", "Address", "Inst id", "Base", "AZ", "Message")
    return table(headers, [_machine_row(each) for each in machines], states={"State"}, color=color)


def _machine_row(machine: MachineStatus) -> list[object]:
    state, reason = _condition(machine)
    return [
        machine.id,
        state,
        machine.public_address,
        machine.instance_id or "pending",
        machine.base,
        machine.hardware.get("availability-zone"),
        abridged(reason),
    ]


def _offer_table(snapshot: ModelSnapshot, color: bool) -> str:
    """An offer's own cells fill only the first of its rows."""
    rows: list[list[object]] = []
    for offer in snapshot.offers.values():
        connected = f"{offer.active_connections}/{offer.connections}"
        own = [
            offer.name,
            offer.application,
            offer.charm.name,
            str(offer.charm.revision),
            connected,
        ]
        endpoints = [
            [e.name, e.interface, e.role]
            for e in sorted(offer.endpoints.values(), key=lambda e: natural_order(e.name))
        ]
        for index, endpoint in enumerate(endpoints or [["-", "", ""]]):
            rows.append([*([""] * len(own) if index else own), *endpoint])
    headers = ("Offer", "Application", "Charm", "Rev", "Connected", "Endpoint", "Interface", "Role")
    return table(headers, rows, color=color)


def _relation_table(relations: list[RelationStatus], color: bool) -> str:
    rows = []
    for relation in relations:
        status = relation.status
        message = "" if status.state == "joined" else abridged(f"{status.state}  {status.message}")
        rows.append(
            [relation.provider, relation.requirer, relation.interface, relation.type, message]
        )
    headers = ("Integration provider", "Requirer", "Interface", "Type", "Message")
    return table(headers, rows, color=color)


def _counts(title: str, states: list[str]) -> list[tuple[str, str]]:
    tally = [(f"{name}:", f" {number}") for name, number in sorted(Counter(states).items())]
    return [(title, f"({len(states)})"), *tally, ("", "")]


def _subnets(addresses: Iterable[str]) -> list[str]:
    """Each address's network by its class, as Juju gives it."""
    networks = set()
    for text in addresses:
        try:
            address = ipaddress.IPv4Address(text)
        except ValueError:
            continue
        prefix = 8 if address.packed[0] < 128 else 16 if address.packed[0] < 192 else 24
        networks.add(ipaddress.IPv4Network((address, prefix), strict=False))
    return [str(network) for network in sorted(networks)]


def _failed_machines(snapshot: ModelSnapshot, color: bool) -> list[str]:
    conditions = {name: _condition(machine) for name, machine in snapshot.machines.items()}
    return [
        f"- machine {name}: {_painted(state, color)}: {abridged(reason)}"
        for name, (state, reason) in conditions.items()
        if state in ("error", "down")
    ]


def _painted(state: str, color: bool) -> str:
    return paint(state, color_of(state) if color else None)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line.rstrip()}\n" for line in lines)
