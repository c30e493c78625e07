"""A snapshot as the reply of Juju's FullStatus."""

from grigri.controller.juju_api.formats.bases import base_document
from grigri.controller.juju_api.formats.entities import exposed_endpoints, jobs_and_votes
from grigri.controller.juju_api.formats.tags import tag
from grigri.domain.charm import Endpoint
from grigri.domain.documents import Json
from grigri.domain.status import Life, StatusInfo
from grigri.domain.times import timestamp
from grigri.wire.snapshot import (
    ApplicationStatus,
    MachineStatus,
    ModelSnapshot,
    OfferStatus,
    RelatedApplication,
    RelationStatus,
    RemoteApplicationStatus,
    UnitStatus,
)
from grigri.wire.status_document import interfaces_document


def full_status(snapshot: ModelSnapshot) -> Json:
    model = snapshot.model
    return {
        "model": {
            "name": model.name,
            "type": "iaas",
            "cloud-tag": tag("cloud", model.cloud),
            "region": model.region,
            "version": model.version,
            "available-version": "",
            "model-status": _status(model.status),
            "sla": "unsupported",
        },
        "machines": {each.id: _machine(snapshot, each) for each in snapshot.hosts},
        "applications": {
            name: _application(snapshot, each) for name, each in snapshot.applications.items()
        },
        "remote-applications": {
            name: _remote(each) for name, each in snapshot.remote_applications.items()
        },
        "offers": {name: _offer(each) for name, each in snapshot.offers.items()},
        "relations": [_relation(snapshot, each) for each in snapshot.relations],
        "branches": {},
        "controller-timestamp": timestamp(snapshot.time),
    }


def _status(status: StatusInfo, version: str = "", life: Life = "alive") -> Json:
    return {
        "status": status.state,
        "info": status.message,
        "since": timestamp(status.since),
        "version": version,
        "data": {},
        "kind": "",
        "life": _unless_alive(life),
    }


def _unless_alive(life: Life) -> str:
    return "" if life == "alive" else life


def _machine(snapshot: ModelSnapshot, machine: MachineStatus) -> Json:
    base = machine.asked_base or machine.base  # Clients compare it with the one they asked for.
    return {
        "id": machine.id,
        "agent-status": _status(machine.agent, machine.agent_version, machine.life),
        "instance-status": _status(machine.instance),
        "modification-status": _status(StatusInfo("idle", "", machine.instance.since)),
        "instance-id": machine.instance_id or "pending",
        "hostname": machine.hostname,
        "dns-name": machine.public_address,
        "ip-addresses": machine.addresses,
        "network-interfaces": interfaces_document(machine),
        "base": base_document(base) if base else {"name": "", "channel": ""},
        "constraints": str(machine.constraints),
        "hardware": machine.hardware_text,
        "containers": {c: _machine(snapshot, snapshot.machines[c]) for c in machine.containers},
        **jobs_and_votes(machine),
    }


def _application(snapshot: ModelSnapshot, application: ApplicationStatus) -> Json:
    return {
        "charm": application.charm.url,
        "charm-rev": application.charm.revision,
        "charm-version": application.charm.version,
        "charm-channel": application.channel,
        "can-upgrade-to": "",
        "base": base_document(application.asked_base or application.base),
        "life": _unless_alive(application.life),
        "status": _status(application.status),
        "exposed": bool(application.exposed),
        "exposed-endpoints": exposed_endpoints(application.exposed),
        "workload-version": application.workload_version,
        "endpoint-bindings": application.bindings,
        "relations": _related(application.relations),
        "subordinate-to": list(application.subordinate_to),
        "units": {name: _unit(snapshot, snapshot.units[name]) for name in application.units},
    }


def _unit(snapshot: ModelSnapshot, unit: UnitStatus) -> Json:
    version = snapshot.machines[unit.machine].agent_version
    is_current = unit.charm == snapshot.applications[unit.application].charm.url
    return {
        "agent-status": _status(unit.agent, version, unit.life),
        "workload-status": _status(unit.workload),
        "workload-version": unit.workload_version,
        "machine": "" if unit.principal else unit.machine,
        "opened-ports": [str(each) for each in unit.ports],
        "public-address": unit.public_address,
        "charm": "" if is_current else unit.charm,
        "leader": unit.leader,
        "subordinates": {name: _unit(snapshot, snapshot.units[name]) for name in unit.subordinates},
    }


def _related(relations: dict[str, list[RelatedApplication]]) -> dict[str, list[str]]:
    return {endpoint: sorted({each.name for each in to}) for endpoint, to in relations.items()}


def _relation(snapshot: ModelSnapshot, relation: RelationStatus) -> Json:
    applications = snapshot.applications
    return {
        "id": relation.id,
        "key": relation.key,
        "interface": relation.interface,
        "scope": relation.requirer.endpoint.scope,
        "endpoints": [
            {
                "application": (name := end.application),
                "name": end.endpoint.name,
                "role": end.endpoint.role,
                "subordinate": name in applications and applications[name].subordinate,
            }
            for end in relation.ends
        ],
        "status": _status(relation.status),
    }


def remote_endpoint(endpoint: Endpoint) -> Json:
    name, role, interface = endpoint.name, endpoint.role, endpoint.interface
    return {"name": name, "role": role, "interface": interface, "limit": 0}


def _remote(remote: RemoteApplicationStatus) -> Json:
    return {
        "offer-url": remote.url,
        "offer-name": remote.url.rpartition(".")[2],
        "endpoints": [remote_endpoint(each) for each in remote.endpoints.values()],
        "life": _unless_alive(remote.life),
        "status": _status(remote.status),
        "relations": _related(remote.relations),
    }


def _offer(offer: OfferStatus) -> Json:
    return {
        "offer-name": offer.name,
        "application-name": offer.application,
        "charm": offer.charm.url,
        "endpoints": {name: remote_endpoint(each) for name, each in offer.endpoints.items()},
        "active-connected-count": offer.active_connections,
        "total-connected-count": offer.connections,
    }
