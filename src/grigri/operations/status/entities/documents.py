"""Charms, applications, units, relations and actions as entities."""

from typing import NamedTuple

from grigri import JUJU_VERSION
from grigri.domain.charm import Endpoint
from grigri.domain.status import CharmStatus, Status
from grigri.domain.times import timestamp
from grigri.operations.derived_status import agent_status
from grigri.operations.networking.spaces import bindings_of
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Relation, Side
from grigri.wire.requests import Document


def status_info(state: str, message: str, since: float, version: str = "") -> Document:
    return {"current": state, "message": message, "since": timestamp(since), "version": version}


def info_of(status: Status | CharmStatus, version: str = "") -> Document:
    return status_info(status.state, status.message, status.since, version)


def agent_version(machine: Machine) -> str:
    return JUJU_VERSION if machine.hostname else ""


def charm_entity(charm: Charm) -> Document:
    return {"charm-url": charm.url, "charm-version": charm.meta.version, "life": "alive"}


def application_entity(
    model: ModelScope, application: Application, status: Status | CharmStatus
) -> Document:
    return {
        "name": application.name,
        "exposed": bool(application.exposed),
        "exposed-endpoints": {
            name: {"expose-to-cidrs": each.cidrs or None, "expose-to-spaces": each.spaces or None}
            for name, each in application.exposed.items()
        },
        "charm-url": application.charm,
        "charm-channel": application.channel,
        "base": str(application.base),
        "owner-tag": "",
        "life": application.life,
        "min-units": 0,
        "constraints": application.constraints.as_document(),
        "config": application.settings,
        "subordinate": model.meta(application).subordinate,
        "status": info_of(status),
        "workload-version": application.workload_version,
        "endpoint-bindings": bindings_of(model, application),
    }


def unit_entity(
    unit: Unit, application: Application, machine: Machine, workload: Status | CharmStatus
) -> Document:
    ranges = dict.fromkeys(each.ports for each in unit.ports)
    return {
        "name": unit.name,
        "application": unit.application,
        "base": str(application.base),
        "charm-url": unit.charm,
        "life": unit.life,
        "public-address": machine.public_address,
        "private-address": machine.private_address,
        "machine-id": "" if unit.principal else unit.machine,
        "port-ranges": [
            {"from-port": each.first, "to-port": each.last, "protocol": each.protocol}
            for each in ranges
        ],
        "principal": unit.principal or "",
        "subordinate": bool(unit.principal),
        "leader": application.leader == unit.name,
        "workload-version": unit.workload_version,
        "workload-status": info_of(workload),
        "agent-status": info_of(agent_status(unit, machine), agent_version(machine)),
    }


def relation_entity(relation: Relation, sides: list[Side]) -> Document:
    ends = sorted(sides, key=lambda side: side.endpoint.role != "requirer")
    return {
        "id": relation.id,
        "key": relation.key,
        "life": relation.life,
        "since": timestamp(relation.since),
        **({"suspended": relation.suspension.message} if relation.suspension else {}),
        "endpoints": [
            {"application-name": side.application, "relation": _endpoint(side.endpoint)}
            for side in ends
        ],
    }


def _endpoint(endpoint: Endpoint) -> Document:
    return {
        "name": endpoint.name,
        "role": endpoint.role,
        "interface": endpoint.interface,
        "optional": endpoint.optional,
        "limit": endpoint.limit or 0,
        "scope": endpoint.scope,
    }


class TaskRow(NamedTuple):
    """A task less its parameters, results and log, which can be megabytes."""

    id: int
    receiver: str
    action: str
    status: str
    message: str
    enqueued: float
    started: float | None
    completed: float | None


def action_entity(task: TaskRow) -> Document:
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
