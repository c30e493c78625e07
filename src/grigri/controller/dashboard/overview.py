"""A model's snapshot, cut down to what the page draws."""

from grigri.controller.dashboard.layout import lay_out
from grigri.domain.documents import Json
from grigri.domain.status import StatusInfo
from grigri.wire.snapshot import (
    ApplicationStatus,
    MachineStatus,
    ModelSnapshot,
    RelationStatus,
    UnitStatus,
)


def overview(snapshot: ModelSnapshot) -> Json:
    model = snapshot.model
    links = {_ends(each) for each in snapshot.relations if each.type != "peer"}
    names = {*snapshot.applications, *snapshot.remote_applications}.union(*links)
    remotes = [
        _state(each.status) | {"name": each.name, "offer": each.url}
        for each in snapshot.remote_applications.values()
    ]
    return {
        "model": {"name": model.name, "cloud": model.cloud, "region": model.region},
        "applications": [*map(_application, snapshot.applications.values()), *remotes],
        "relations": [_relation(each) for each in snapshot.relations],
        "graph": lay_out(tuple(sorted(names)), tuple(sorted(links))),
        "machines": [_machine(each) for each in snapshot.machines.values()],
        "units": [_unit(each) for each in snapshot.nested_units],
    }


def _state(status: StatusInfo) -> Json:
    return {"state": status.state, "message": status.message}


def _ends(relation: RelationStatus) -> tuple[str, str]:
    return relation.requirer.application, relation.provider.application


def _relation(relation: RelationStatus) -> Json:
    return {
        "id": relation.id,
        "type": relation.type,
        "interface": relation.interface,
        "requirer": str(relation.requirer),
        "provider": str(relation.provider),
        "ends": _ends(relation),
    }


def _application(application: ApplicationStatus) -> Json:
    return _state(application.status) | {
        "name": application.name,
        "charm": application.charm.label,
        "base": str(application.base),
        "version": application.workload_version,
        "exposed": bool(application.exposed),
    }


def _machine(machine: MachineStatus) -> Json:
    return _state(machine.agent) | {
        "name": machine.id,
        "host": machine.host,
        "address": machine.public_address,
        "instance": machine.instance_id or "pending",
        "base": str(machine.base or ""),
        "hardware": machine.hardware_text,
    }


def _unit(unit: UnitStatus) -> Json:
    return {
        "name": unit.name,
        "state": unit.workload.state,
        "message": unit.message,
        "machine": unit.machine,
        "agent": _state(unit.agent),
        "leader": unit.leader,
        "address": unit.public_address,
        "ports": [str(each) for each in unit.ports],
    }
