"""Readings of the status document that every format shares, so that the formats agree."""

from collections.abc import Iterator
from typing import Any

from grigri.domain.names import natural_order

Entry = dict[str, Any]


def in_order(entries: dict[str, Entry] | None) -> list[tuple[str, Entry]]:
    return sorted((entries or {}).items(), key=lambda item: natural_order(item[0]))


def state(entry: Entry, key: str) -> str:
    return str(entry.get(key, {}).get("current", ""))


def message(entry: Entry, key: str) -> str:
    return str(entry.get(key, {}).get("message") or "")


def walk_machines(machines: dict[str, Entry] | None) -> Iterator[tuple[str, Entry]]:
    """Each machine, followed by its containers."""
    for name, machine in in_order(machines):
        yield name, machine
        yield from walk_machines(machine.get("containers"))


def walk_units(status: Entry) -> Iterator[tuple[str, Entry, int]]:
    """Each principal unit at depth 0, followed by its subordinates at depth 1."""
    for _, application in in_order(status.get("applications")):
        for name, unit in in_order(application.get("units")):
            yield name, unit, 0
            for subordinate_name, subordinate in in_order(unit.get("subordinates")):
                yield subordinate_name, subordinate, 1


def machine_condition(machine: Entry) -> tuple[str, str]:
    """A machine's state and its reason. A failure anywhere in its entry is an error."""
    reason = message(machine, "juju-status") or message(machine, "machine-status")
    if state(machine, "juju-status") != "error":
        for key in ("machine-status", "modification-status"):
            if state(machine, key).endswith("error"):
                return "error", message(machine, key) or reason
    return state(machine, "juju-status") or "pending", reason


def port_summary(ports: list[str] | None) -> str:
    """Like "80,443,8000-8002/tcp 53/udp"."""
    spans: dict[str, list[list[str]]] = {}
    for port in sorted(set(ports or ()), key=natural_order):
        numbers, _, protocol = port.rpartition("/")
        first, last = numbers.partition("-")[0], numbers.rpartition("-")[2]
        known = spans.setdefault(protocol, [])
        if known and first.isdigit() and known[-1][1] == str(int(first) - 1):
            known[-1][1] = last
        else:
            known.append([first, last])
    return " ".join(
        (",".join(a if a == b else f"{a}-{b}" for a, b in known) + f"/{protocol}").lstrip("/")
        for protocol, known in sorted(spans.items())
    )
