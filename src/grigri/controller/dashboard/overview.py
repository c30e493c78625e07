"""A model's snapshot, cut down to what the page draws."""

from collections.abc import Mapping
from dataclasses import dataclass

from grigri.controller.dashboard.layout import lay_out
from grigri.domain.documents import Json
from grigri.domain.status import Life, StatusInfo
from grigri.wire.rollouts import RolloutStatus
from grigri.wire.snapshot import (
    ApplicationStatus,
    MachineStatus,
    ModelSnapshot,
    RelationStatus,
    RemoteApplicationStatus,
    UnitStatus,
)

_FAULTS = ("error", "down")


@dataclass(frozen=True)
class Consumer:
    """Who is at the far end of a relation to an offer."""

    user: str
    model_uuid: str
    model: str  # its name, if the visitor may read it


def overview(snapshot: ModelSnapshot, consumers: Mapping[int, Consumer]) -> Json:
    """`consumers` are by relation."""
    model = snapshot.model
    links = {_ends(each) for each in snapshot.relations if each.type != "peer"}
    applications = [
        *(_application(each, snapshot) for each in snapshot.applications.values()),
        *map(_consumed_offer, snapshot.remote_applications.values()),
        *_consumers(snapshot, consumers),
    ]
    names = sorted(each["name"] for each in applications)
    about = {"name": model.name, "uuid": model.uuid, "cloud": model.cloud, "region": model.region}
    return {
        "model": _state(model.status, model.life) | about,
        "applications": applications,
        "relations": [_relation(each) for each in snapshot.relations],
        "graph": lay_out(tuple(names), tuple(sorted(links))),
        "machines": [_machine(each) for each in snapshot.machines.values()],
        "units": [_unit(each) for each in snapshot.nested_units],
    }


def _state(status: StatusInfo, life: Life = "alive") -> Json:
    """What is being removed keeps its last status, which may look healthy."""
    is_leaving = life != "alive"
    state = "removing" if is_leaving and status.state not in _FAULTS else status.state
    return {"state": state, "message": status.message, "leaving": is_leaving}


def _ends(relation: RelationStatus) -> tuple[str, str]:
    return relation.requirer.application, relation.provider.application


def _relation(relation: RelationStatus) -> Json:
    return _state(relation.status, relation.life) | {
        "id": relation.id,
        "type": relation.type,
        "interface": relation.interface,
        "requirer": str(relation.requirer),
        "provider": str(relation.provider),
        "ends": _ends(relation),
    }


def _application(application: ApplicationStatus, snapshot: ModelSnapshot) -> Json:
    offers = snapshot.offers.values()
    return _state(application.status, application.life) | {
        "name": application.name,
        "charm": application.charm.label,
        "base": str(application.base),
        "version": application.workload_version,
        "exposed": bool(application.exposed),
        "offers": [each.name for each in offers if each.application == application.name],
        "rollout": application.rollout and _rollout(application.rollout),
    }


def _rollout(rollout: RolloutStatus) -> Json:
    return {
        "state": rollout.state,
        "since": rollout.since,
        "message": rollout.message,
        "ended": rollout.has_ended,
        "from": rollout.old_charm,
        "to": rollout.new_charm,
        "done": rollout.done,
        "total": rollout.total,
        "batch": rollout.batch,
        "back": rollout.going_back,
        "failure": rollout.failure,
        "steps": rollout.steps,
    }


def _consumed_offer(remote: RemoteApplicationStatus) -> Json:
    about = {"name": remote.name, "remote": "offer", "url": remote.url}
    return _state(remote.status, remote.life) | about


def _consumers(snapshot: ModelSnapshot, known: Mapping[int, Consumer]) -> list[Json]:
    """Other models' applications that use an offer. Each is known only by its one relation."""
    listed = {*snapshot.applications, *snapshot.remote_applications}
    return [
        _consumer(name, relation, known.get(relation.id))
        for relation in snapshot.relations
        for name in _ends(relation)
        if name not in listed
    ]


def _consumer(name: str, relation: RelationStatus, who: Consumer | None) -> Json:
    about = _state(relation.status, relation.life) | {"name": name, "remote": "consumer"}
    if who is None:  # It has gone since the snapshot.
        return about
    label = f"{who.model or f'user {who.user}'} (relation {relation.id})"
    return about | {"label": label, "user": who.user, "model": who.model or who.model_uuid}


def _machine(machine: MachineStatus) -> Json:
    return _state(machine.agent, machine.life) | {
        "name": machine.id,
        "host": machine.host,
        "address": machine.public_address,
        "instance": machine.instance_id or "pending",
        "base": str(machine.base or ""),
        "hardware": machine.hardware_text,
    }


def _unit(unit: UnitStatus) -> Json:
    return _state(unit.workload, unit.life) | {
        "name": unit.name,
        "message": unit.message,
        "charm": unit.charm,
        "machine": unit.machine,
        "agent": _state(unit.agent),
        "leader": unit.leader,
        "address": unit.public_address,
        "ports": [str(each) for each in unit.ports],
    }
