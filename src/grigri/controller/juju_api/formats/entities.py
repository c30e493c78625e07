"""A model as the flat entities of Juju's AllWatcher."""

from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address

from grigri.domain.charm import Endpoint
from grigri.domain.documents import Json
from grigri.domain.names import application_of
from grigri.domain.network import Exposure
from grigri.domain.status import StatusInfo
from grigri.domain.times import timestamp
from grigri.wire.changes import Departed, ModelChanges, TaskSummary
from grigri.wire.snapshot import (
    ApplicationStatus,
    CharmSummary,
    MachineStatus,
    ModelSnapshot,
    OfferStatus,
    RelationStatus,
    RemoteApplicationStatus,
    UnitStatus,
)

# By kind, then by id. An entity comes after those that it refers to.
Entities = dict[str, dict[str, Json]]

_COUNTED = {"cores": "cpu-cores", "cpu-power": "cpu-power", "mem": "mem", "root-disk": "root-disk"}


def entities(changes: ModelChanges) -> Entities:
    """All but the actions, which come and go by rules of their own."""
    snapshot = changes.snapshot
    applications = snapshot.applications.values()
    units = sorted(snapshot.units.values(), key=lambda unit: bool(unit.principal))
    return {
        "model": {snapshot.model.uuid: _model(changes)},
        "charm": {each.charm.url: _charm(each.charm) for each in applications},
        "machine": {name: _machine(each) for name, each in snapshot.machines.items()},
        "application": {each.name: _application(changes, each) for each in applications},
        "remoteApplication": {n: _remote(r) for n, r in snapshot.remote_applications.items()},
        "applicationOffer": {name: _offer(each) for name, each in snapshot.offers.items()},
        "unit": {unit.name: _unit(snapshot, unit) for unit in units},
        "relation": {str(each.id): _relation(each) for each in snapshot.relations},
        "annotation": {
            tag: {"tag": tag, "annotations": annotations}
            for tag, annotations in changes.annotations.items()
        },
    }


def departed_entities(departed: Departed) -> Entities:
    """In outline, as only their names are known."""
    return {
        "machine": {name: {"id": name} for name in departed.machines},
        "application": {name: {"name": name} for name in departed.applications},
        "unit": {n: {"name": n, "application": application_of(n)} for n in departed.units},
        "relation": {str(n): departed_relation(n, key) for n, key in departed.relations.items()},
    }


def departed_relation(number: int, key: str) -> Json:
    ends = [end.split(":") for end in key.split()]
    roles = ("requirer", "provider") if len(ends) == 2 else ("peer",)
    unknown = {"interface": "", "scope": ""}
    endpoints = [
        {"application-name": application, "relation": {"name": name, "role": role, **unknown}}
        for (application, name), role in zip(ends, roles, strict=True)
    ]
    return {"id": number, "key": key, "endpoints": endpoints}


def action_entity(task: TaskSummary) -> Json:
    return {
        "id": str(task.id),
        "receiver": task.receiver,
        "name": task.action,
        "status": task.status,
        "message": task.message,
        "enqueued": timestamp(task.enqueued),
        "started": timestamp(task.started),
        "completed": timestamp(task.completed),
    }


def _status(status: StatusInfo, version: str = "") -> Json:
    since = timestamp(status.since)
    return {"current": status.state, "message": status.message, "since": since, "version": version}


def _model(changes: ModelChanges) -> Json:
    model = changes.snapshot.model
    return {
        "name": model.name,
        "type": "iaas",
        "life": model.life,
        "owner": model.owner,
        "controller-uuid": model.controller_uuid,
        "is-controller": model.is_controller,
        "cloud": model.cloud,
        "cloud-region": model.region,
        "version": model.version,
        "config": changes.model_config,
        "status": _status(model.status),
        "constraints": model.constraints.as_document(),
        "sla": {"level": "unsupported", "owner": ""},
    }


def _charm(charm: CharmSummary) -> Json:
    return {"charm-url": charm.url, "charm-version": charm.version, "life": "alive"}


def _machine(machine: MachineStatus) -> Json:
    return {
        "id": machine.id,
        "instance-id": machine.instance_id,
        "agent-status": _status(machine.agent, machine.agent_version),
        "instance-status": _status(machine.instance),
        "life": machine.life,
        "base": str(machine.asked_base or machine.base or ""),
        "container-type": machine.container_type,
        "supported-containers": machine.supported_containers,
        "supported-containers-known": bool(machine.hostname),
        "hardware-characteristics": _hardware(machine.hardware),
        "addresses": [_address(each) for each in machine.addresses],
        "hostname": machine.hostname,
        **jobs_and_votes(machine),
    }


def jobs_and_votes(machine: MachineStatus) -> Json:
    return {
        "jobs": ["JobHostUnits", "JobManageModel"] if machine.vote else ["JobHostUnits"],
        "has-vote": machine.vote == "has-vote",
        "wants-vote": bool(machine.vote),
    }


def _hardware(hardware: dict[str, str]) -> Json:
    typed: Json = {}
    for key, text in hardware.items():
        if key in _COUNTED and text.removesuffix("M").isdecimal():
            typed[_COUNTED[key]] = int(text.removesuffix("M"))
        else:
            typed[key] = text.split(",") if key == "tags" else text
    return typed


@lru_cache(maxsize=16_384)
def _address(text: str) -> Json:
    with suppress(ValueError):
        address = ip_address(text)
        scope = "public" if address.is_global else "local-cloud"
        return {"value": text, "type": f"ipv{address.version}", "scope": scope}
    return {"value": text, "type": "hostname", "scope": "public"}


def _application(changes: ModelChanges, application: ApplicationStatus) -> Json:
    return {
        "name": application.name,
        "exposed": bool(application.exposed),
        "exposed-endpoints": exposed_endpoints(application.exposed),
        "charm-url": application.charm.url,
        "owner-tag": "",
        "life": application.life,
        "min-units": 0,
        "constraints": application.constraints.as_document(),
        "config": changes.application_config[application.name],
        "subordinate": application.subordinate,
        "status": _status(application.status),
        "workload-version": application.workload_version,
    }


def exposed_endpoints(exposed: dict[str, Exposure]) -> Json:
    return {
        name: {"expose-to-cidrs": each.cidrs or None, "expose-to-spaces": each.spaces or None}
        for name, each in exposed.items()
    }


def _remote(remote: RemoteApplicationStatus) -> Json:
    return {
        "name": remote.name,
        "offer-url": remote.url,
        "life": remote.life,
        "status": _status(remote.status),
    }


def _offer(offer: OfferStatus) -> Json:
    return {
        "offer-name": offer.name,
        "application-name": offer.application,
        "charm-name": offer.charm.name,
        "total-connected-count": offer.connections,
        "active-connected-count": offer.active_connections,
    }


def _unit(snapshot: ModelSnapshot, unit: UnitStatus) -> Json:
    return {
        "name": unit.name,
        "application": unit.application,
        "base": str(snapshot.applications[unit.application].base),
        "charm-url": unit.charm,
        "life": unit.life,
        "public-address": unit.public_address,
        "private-address": unit.private_address,
        "machine-id": unit.machine,
        "port-ranges": [
            {"from-port": each.first, "to-port": each.last, "protocol": each.protocol}
            for each in unit.ports
        ],
        "principal": unit.principal,
        "subordinate": bool(unit.principal),
        "workload-status": _status(unit.workload),
        "agent-status": _status(unit.agent, snapshot.machines[unit.machine].agent_version),
    }


def _relation(relation: RelationStatus) -> Json:
    return {
        "id": relation.id,
        "key": relation.key,
        "life": relation.life,
        "endpoints": [
            {"application-name": end.application, "relation": _endpoint(end.endpoint)}
            for end in relation.ends
        ],
    }


def _endpoint(endpoint: Endpoint) -> Json:
    return {
        "name": endpoint.name,
        "role": endpoint.role,
        "interface": endpoint.interface,
        "optional": endpoint.optional,
        "limit": endpoint.limit or 0,
        "scope": endpoint.scope,
    }
