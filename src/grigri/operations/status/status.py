"""The status document: all of a model, with Juju's keys, from one snapshot."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from grigri import JUJU_VERSION
from grigri.domain.bases import Base
from grigri.domain.documents import without_blanks
from grigri.domain.names import natural_order
from grigri.domain.network import NetworkInterface
from grigri.domain.spaces import ALPHA, spaces_by_address
from grigri.domain.status import CharmStatus, Life, Status
from grigri.operations.controller.nodes import show_nodes
from grigri.operations.derived_status import (
    agent_status,
    application_status,
    relation_status,
    workload_status,
)
from grigri.operations.models.models import model_status
from grigri.operations.networking.spaces import bindings_of, spaces_by_subnet
from grigri.operations.offers.lifecycle import offers_status
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status.selection import Selection, select
from grigri.operations.storage.lifecycle import storage_status
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation, Side
from grigri.wire import status as wire
from grigri.wire.requests import Document


@route(access="read", writes=False)
def status(model: ModelScope, request: wire.Status) -> Document:
    machines = {m.id: m for m in sorted(model.find(Machine), key=lambda m: natural_order(m.id))}
    applications = sorted(model.find(Application, remote=False), key=lambda each: each.name)
    units = sorted(model.find(Unit), key=_by_number)
    chosen = select(request.selectors, machines, applications, units)
    sides = model.find(Side)
    units_of, sides_of = _grouped(units, "application"), _grouped(sides, "application")
    cloud, own = model.cloud_binding.spec, model_status(model)
    workloads = {unit.name: workload_status(unit, machines[unit.machine]) for unit in units}
    shown = _units(
        [unit for unit in units if unit.name in chosen.units],
        applications,
        machines,
        workloads | _relation_failures(units, sides, workloads),
    )
    hosts = _machines(
        [m for m in machines.values() if m.id in chosen.machines], spaces_by_subnet(model)
    )
    if not request.selectors:
        show_nodes(model, hosts)
    return {
        "model": without_blanks(
            {
                "name": model.record.name,
                "type": "iaas",
                "controller": model.controller.name,
                "cloud": cloud.name,
                "region": cloud.region,
                "version": JUJU_VERSION,
                "model-status": {"current": own.state, "since": own.since}
                | without_blanks({"message": own.message}),
                "sla": "unsupported",
            }
        ),
        "machines": hosts,
        "applications": {
            each.name: _application(
                model, each, units_of[each.name], sides_of[each.name], workloads, shown
            )
            for each in applications
            if each.name in chosen.applications
        },
        **offers_status(model),
        "storage": storage_status(model),
        "controller": {"timestamp": model.now},
        "relations": _relations(model, sides, chosen),
    }


def _by_number(unit: Unit) -> tuple[str, int, str]:
    return unit.application, len(unit.name), unit.name


def _grouped(records: Iterable[Any], field: str) -> defaultdict[Any, list[Any]]:
    groups = defaultdict(list)
    for record in records:
        groups[getattr(record, field)].append(record)
    return groups


def _status(status: Status | CharmStatus, version: str = "", life: Life = "alive") -> Document:
    document: Document = {"current": status.state}
    if status.message:
        document["message"] = status.message
    if status.since:
        document["since"] = status.since
    if version:
        document["version"] = version
    if life != "alive":
        document["life"] = life
    return document


def _base(base: Base) -> Document:
    return {"name": base.name, "channel": base.channel}


def _machines(machines: list[Machine], spaces: dict[str, str]) -> Document:
    children = _grouped(machines, "parent")
    return {
        host.id: _machine(host, spaces, {c.id: _machine(c, spaces, {}) for c in children[host.id]})
        for host in children[None]
    }


def _space_of(interface: NetworkInterface, spaces: dict[str, str]) -> str:
    held = spaces_by_address([interface], spaces) if spaces else {}
    return next(iter(held.values()), ALPHA)


def _machine(machine: Machine, spaces: dict[str, str], containers: Document) -> Document:
    interfaces = {
        name: {
            "ip-addresses": [address.partition("/")[0] for address in interface.addresses],
            "mac-address": interface.mac_address,
            "space": _space_of(interface, spaces),
            "is-up": interface.is_up,
        }
        for name, interface in machine.interfaces.items()
    }
    version = JUJU_VERSION if machine.hostname else ""
    return without_blanks(
        {
            "juju-status": _status(machine.status, version, machine.life),
            "hostname": machine.hostname,
            "dns-name": machine.public_address,
            "ip-addresses": machine.addresses,
            "instance-id": machine.instance_id or "pending",
            "machine-status": _status(machine.instance_status),
            "modification-status": {"current": "idle", "since": machine.instance_status.since},
            "base": _base(machine.base),
            "network-interfaces": interfaces,
            "containers": containers,
            "constraints": str(machine.constraints),
            "hardware": " ".join(f"{key}={value}" for key, value in machine.hardware.items()),
            "controller-member-status": "has-vote" if machine.runs_controller else "",
        }
    )


def _application(
    model: ModelScope,
    application: Application,
    units: list[Unit],
    sides: list[Side],
    workloads: dict[str, Status | CharmStatus],
    shown: Document,
) -> Document:
    charm = model.charm(application.charm)
    local = charm.url.startswith("local:")
    name = charm.url.partition(":")[2].rpartition("/")[2].rpartition("-")[0]
    principals = {side.remote for side in sides if side.endpoint.scope == "container"}
    relations = defaultdict(list)
    for side in sorted(sides, key=lambda side: (side.endpoint.name, side.remote)):
        relations[side.endpoint.name].append(
            {
                "related-application": side.remote,
                "interface": side.endpoint.interface,
                "scope": side.endpoint.scope,
            }
        )
    always = {
        "charm": charm.url if local else name,
        "base": _base(application.base),
        "charm-origin": "local" if local else "charmhub",
        "charm-name": name,
        "charm-rev": charm.revision,
        "exposed": bool(application.exposed),
    }
    return always | without_blanks(
        {
            "charm-channel": application.channel,
            "charm-version": charm.meta.version,
            "life": application.life if application.life != "alive" else "",
            "application-status": _status(
                application_status(application, (workloads[unit.name] for unit in units))
            ),
            "relations": dict(relations),
            "subordinate-to": sorted(principals) if charm.meta.subordinate else None,
            "units": {unit.name: shown[unit.name] for unit in units if unit.name in shown},
            "version": application.workload_version,
            "endpoint-bindings": bindings_of(model, application),
        }
    )


def _relation_failures(
    units: list[Unit], sides: list[Side], workloads: dict[str, Status | CharmStatus]
) -> dict[str, Status | CharmStatus]:
    """The statuses of units whose relation hook failed, with the other endpoint added."""
    named: dict[str, Status | CharmStatus] = {}
    for unit in units:
        if unit.failure and (workload := workloads[unit.name]).state == "error":
            for side in sides:
                if side.relation == unit.failure.relation and side.application != unit.application:
                    message = f"{workload.message} for {side.application}:{side.endpoint.name}"
                    named[unit.name] = Status("error", message, workload.since)
    return named


def _units(
    units: list[Unit],
    applications: list[Application],
    machines: dict[str, Machine],
    workloads: dict[str, Status | CharmStatus],
) -> Document:
    """The principal units by name, each with its subordinates inside."""
    named = {application.name: application for application in applications}
    addresses = {name: machine.public_address for name, machine in machines.items()}
    entries = {
        unit.name: _unit(
            unit,
            named[unit.application],
            machines[unit.machine],
            workloads[unit.name],
            addresses[unit.machine],
        )
        for unit in units
    }
    for unit in units:
        if unit.principal:
            entries[unit.principal].setdefault("subordinates", {})[unit.name] = entries.pop(
                unit.name
            )
    return entries


def _unit(
    unit: Unit,
    application: Application,
    machine: Machine,
    workload: Status | CharmStatus,
    address: str,
) -> Document:
    version = JUJU_VERSION if machine.hostname else ""
    document: Document = {
        "workload-status": _status(workload),
        "juju-status": _status(agent_status(unit, machine), version, unit.life),
    }
    if application.leader == unit.name:
        document["leader"] = True
    if unit.charm and unit.charm != application.charm:
        document["upgrading-from"] = unit.charm
    if not unit.principal:
        document["machine"] = unit.machine
    if unit.ports:
        document["open-ports"] = list(dict.fromkeys(str(each.ports) for each in unit.ports))
    if address:
        document["public-address"] = address
    return document


def _relations(model: ModelScope, sides: list[Side], chosen: Selection) -> list[Document]:
    sides_of = _grouped(sides, "relation")
    rows = []
    for relation in model.find(Relation):
        ends = sorted(sides_of[relation.id], key=lambda side: side.endpoint.role == "requirer")
        if not any(side.application in chosen.applications for side in ends):
            continue
        provider, requirer = ends[0], ends[-1]
        status = relation_status(model, relation)
        kind = "subordinate" if provider.endpoint.scope == "container" else "regular"
        rows.append(
            {
                "id": relation.id,
                "provider": f"{provider.application}:{provider.endpoint.name}",
                "requirer": f"{requirer.application}:{requirer.endpoint.name}",
                "interface": provider.endpoint.interface,
                "type": "peer" if provider is requirer else kind,
                "status": status.state,
                "message": status.message,
            }
        )
    return sorted(rows, key=lambda row: (row["provider"], row["requirer"]))
