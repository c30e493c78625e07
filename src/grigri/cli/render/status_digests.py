"""Status in brief: Juju's oneline and summary formats.

Juju's own leave out why a machine failed. These end with a line for each failed machine.
"""

import ipaddress
from collections import Counter
from collections.abc import Iterable

from grigri.cli.render.colors import color_of, paint
from grigri.cli.render.status_document import (
    Entry,
    in_order,
    machine_condition,
    port_summary,
    state,
    walk_machines,
    walk_units,
)
from grigri.cli.render.text import abridged, one_line


def oneline(status: Entry, color: bool) -> str:
    lines = []
    for name, unit, depth in walk_units(status):
        agent = _painted(state(unit, "juju-status"), color)
        workload = _painted(state(unit, "workload-status"), color)
        start = f"{'  ' * depth}- {name}: {one_line(unit.get('public-address', ''))}"
        ports = port_summary(unit.get("open-ports"))
        lines.append(f"{start} (agent:{agent}, workload:{workload}) {ports}".rstrip())
    return _joined([*lines, *_failed_machines(status, color)])


def summary(status: Entry, color: bool) -> str:
    machines = [machine for _, machine in walk_machines(status.get("machines"))]
    units = [unit for _, unit, _ in walk_units(status)]
    applications = in_order(status.get("applications"))
    consumed = in_order(status.get("application-endpoints"))
    ports = [port for unit in units for port in unit.get("open-ports") or ()]
    rows = [
        ("Running on subnets:", ", ".join(_subnets(m.get("dns-name", "") for m in machines))),
        ("Utilizing ports:", port_summary(ports)),
        *_counts("# Machines:", [machine_condition(machine)[0] for machine in machines]),
        *_counts("# Units:", [state(unit, "workload-status") for unit in units]),
        ("# Applications:", f"({len(applications)})"),
        *((name, f"{int(bool(app.get('exposed')))}/1  exposed") for name, app in applications),
        ("", ""),
        ("# Remote:", f"({len(consumed)})"),
        *((name, saas["url"]) for name, saas in consumed),
    ]
    width = max(len(label) for label, _ in rows)
    lines = [
        f"{paint(label.rjust(width), color_of(label[:-1]) if color else None)}  {value}".rstrip()
        for label, value in rows
    ]
    failures = _failed_machines(status, color)
    return _joined([*lines, "", *failures] if failures else lines)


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


def _failed_machines(status: Entry, color: bool) -> list[str]:
    conditions = {name: machine_condition(m) for name, m in walk_machines(status.get("machines"))}
    return [
        f"- machine {name}: {_painted(current, color)}: {abridged(reason)}"
        for name, (current, reason) in conditions.items()
        if current in ("error", "down")
    ]


def _painted(current: str, color: bool) -> str:
    return paint(current, color_of(current) if color else None)


def _joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
