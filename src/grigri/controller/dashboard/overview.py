"""The status document, flattened to what the page draws."""

from collections.abc import Iterator

from grigri.controller.dashboard.layout import lay_out
from grigri.wire.requests import Document


def overview(status: Document) -> Document:
    own, consumed = status["applications"], status.get("application-endpoints", {})
    applications = [_application(name, each) for name, each in (own | consumed).items()]
    relations = [each | {"ends": _ends(each)} for each in status["relations"]]
    links = {each["ends"] for each in relations if each["type"] != "peer"}
    names = {each["name"] for each in applications}.union(*links)
    return {
        "model": status["model"],
        "applications": applications,
        "relations": relations,
        "graph": lay_out(tuple(sorted(names)), tuple(sorted(links))),
        "machines": list(_machines(status["machines"])),
        "units": [unit for each in own.values() for unit in _units(each.get("units", {}))],
    }


def _ends(relation: Document) -> tuple[str, str]:
    return relation["requirer"].partition(":")[0], relation["provider"].partition(":")[0]


def _state(status: Document) -> Document:
    return {"state": status.get("current", "unknown"), "message": status.get("message", "")}


def _base(entity: Document) -> str:
    return "{name}@{channel}".format(**entity["base"]) if "base" in entity else ""


def _application(name: str, application: Document) -> Document:
    return _state(application.get("application-status", {})) | {
        "name": name,
        "charm": application.get("charm", ""),
        "base": _base(application),
        "version": application.get("version", ""),
        "exposed": application.get("exposed", False),
        "offer": application.get("url", ""),
    }


def _machines(machines: Document, host: str = "") -> Iterator[Document]:
    """Each is followed by its containers."""
    for name, machine in machines.items():
        yield _state(machine["juju-status"]) | {
            "name": name,
            "host": host,
            "address": machine.get("dns-name", ""),
            "instance": machine["instance-id"],
            "base": _base(machine),
            "hardware": machine.get("hardware", ""),
        }
        yield from _machines(machine.get("containers", {}), name)


def _units(units: Document, principals_machine: str = "") -> Iterator[Document]:
    """Each is followed by its subordinates."""
    for name, unit in units.items():
        machine = unit.get("machine", principals_machine)
        yield _state(unit["workload-status"]) | {
            "name": name,
            "machine": machine,
            "agent": _state(unit["juju-status"]),
            "leader": unit.get("leader", False),
            "address": unit.get("public-address", ""),
            "ports": unit.get("open-ports", []),
        }
        yield from _units(unit.get("subordinates", {}), machine)
