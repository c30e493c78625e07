"""A snapshot as the document of Juju's `status --format json`, with times left as numbers."""

from grigri.domain.bases import Base
from grigri.domain.charm import Endpoint
from grigri.domain.documents import Json, without_blanks
from grigri.domain.status import Life, StatusInfo
from grigri.wire.rollouts import RolloutStatus
from grigri.wire.snapshot import (
    ApplicationStatus,
    MachineStatus,
    ModelSnapshot,
    ModelStatus,
    OfferStatus,
    RelationStatus,
    RemoteApplicationStatus,
    UnitStatus,
)
from grigri.wire.storage import StorageInfo


def status_document(snapshot: ModelSnapshot) -> Json:
    """Juju's has no "relations"."""
    remotes = {name: _remote(each) for name, each in snapshot.remote_applications.items()}
    offers = {name: _offer(each) for name, each in snapshot.offers.items()}
    return {
        "model": _model(snapshot.model),
        "machines": {each.id: machine_document(snapshot, each) for each in snapshot.hosts},
        "applications": {
            name: _application(snapshot, each) for name, each in snapshot.applications.items()
        },
        **without_blanks({"application-endpoints": remotes, "offers": offers}),
        "storage": storage_document(snapshot.storage),
        "controller": {"timestamp": snapshot.time},
        "relations": [_relation(each) for each in snapshot.relations],
    }


def _status(status: StatusInfo, version: str = "", life: Life = "alive") -> Json:
    document: Json = {"current": status.state}
    if status.message:
        document["message"] = status.message
    if status.since:
        document["since"] = status.since
    if version:
        document["version"] = version
    if life != "alive":
        document["life"] = life
    return document


def _base(base: Base) -> Json:
    return {"name": base.name, "channel": base.channel}


def _model(model: ModelStatus) -> Json:
    return without_blanks(
        {
            "name": model.name,
            "type": "iaas",
            "controller": model.controller,
            "cloud": model.cloud,
            "region": model.region,
            "version": model.version,
            "model-status": _status(model.status),
            "sla": "unsupported",
        }
    )


def interfaces_document(machine: MachineStatus) -> Json:
    return {
        name: {
            "ip-addresses": list(interface.addresses),
            "mac-address": interface.mac_address,
            **without_blanks({"gateway": interface.gateway}),
            "space": interface.space,
            "is-up": interface.is_up,
        }
        for name, interface in machine.interfaces.items()
    }


def machine_document(snapshot: ModelSnapshot, machine: MachineStatus) -> Json:
    containers = (snapshot.machines[name] for name in machine.containers)
    return without_blanks(
        {
            "juju-status": _status(machine.agent, machine.agent_version, machine.life)
            | without_blanks({"release": machine.agent_release}),
            "hostname": machine.hostname,
            "dns-name": machine.public_address,
            "ip-addresses": list(machine.addresses),
            "instance-id": machine.instance_id or "pending",
            "machine-status": _status(machine.instance),
            "modification-status": {"current": "idle", "since": machine.instance.since},
            "base": machine.base and _base(machine.base),
            "network-interfaces": interfaces_document(machine),
            "containers": {each.id: machine_document(snapshot, each) for each in containers},
            "constraints": str(machine.constraints),
            "hardware": machine.hardware_text,
            "controller-member-status": machine.vote,
            "ha-status": machine.ha_status,
        }
    )


def _application(snapshot: ModelSnapshot, application: ApplicationStatus) -> Json:
    charm = application.charm
    relations = {
        endpoint: [
            {"related-application": each.name, "interface": each.interface, "scope": each.scope}
            for each in related
        ]
        for endpoint, related in application.relations.items()
    }
    always = {
        "charm": charm.label,
        "base": _base(application.base),
        "charm-origin": "local" if charm.is_local else "charmhub",
        "charm-name": charm.name,
        "charm-rev": charm.revision,
        "exposed": bool(application.exposed),
    }
    return always | without_blanks(
        {
            "charm-channel": application.channel,
            "charm-version": charm.version,
            "life": application.life if application.life != "alive" else "",
            "application-status": _status(application.status),
            "relations": relations,
            "subordinate-to": list(application.subordinate_to),
            "units": _units(snapshot, application.units),
            "version": application.workload_version,
            "endpoint-bindings": application.bindings,
            "rollout": application.rollout and _rollout(application.rollout),
        }
    )


def _rollout(rollout: RolloutStatus) -> Json:
    return {
        "status": _status(StatusInfo(rollout.state, rollout.message, rollout.since)),
        "from": rollout.old_charm,
        "to": rollout.new_charm,
        "done": rollout.done,
        "total": rollout.total,
    } | without_blanks(
        {
            "batch": list(rollout.batch),
            "failure": rollout.failure,
            "unhealthy": list(rollout.unhealthy),
        }
    )


def _units(snapshot: ModelSnapshot, names: tuple[str, ...]) -> Json:
    return {name: _unit(snapshot, snapshot.units[name]) for name in names}


def _unit(snapshot: ModelSnapshot, unit: UnitStatus) -> Json:
    version = snapshot.machines[unit.machine].agent_version
    document: Json = {
        "workload-status": _status(unit.workload),
        "juju-status": _status(unit.agent, version, unit.life),
    }
    if unit.failed_for:
        document["workload-status"]["message"] = unit.message
    if unit.leader:
        document["leader"] = True
    if unit.charm and unit.charm != snapshot.applications[unit.application].charm.url:
        document["upgrading-from"] = unit.charm
    if not unit.principal:
        document["machine"] = unit.machine
    if unit.ports:
        document["open-ports"] = [str(each) for each in unit.ports]
    if unit.public_address:
        document["public-address"] = unit.public_address
    if unit.subordinates:
        document["subordinates"] = _units(snapshot, unit.subordinates)
    return document


def _endpoints(endpoints: dict[str, Endpoint]) -> Json:
    return {name: {"interface": e.interface, "role": e.role} for name, e in endpoints.items()}


def _remote(remote: RemoteApplicationStatus) -> Json:
    return without_blanks(
        {
            "url": remote.url,
            "endpoints": _endpoints(remote.endpoints),
            "life": remote.life if remote.life != "alive" else "",
            "application-status": _status(remote.status),
            "relations": {
                endpoint: [each.name for each in related]
                for endpoint, related in remote.relations.items()
            },
        }
    )


def _offer(offer: OfferStatus) -> Json:
    counts = {
        "total-connected-count": offer.connections,
        "active-connected-count": offer.active_connections,
    }
    return {
        "application": offer.application,
        "charm": offer.charm.url,
        **without_blanks(counts),
        "endpoints": _endpoints(offer.endpoints),
    }


def _relation(relation: RelationStatus) -> Json:
    return {
        "id": relation.id,
        "provider": str(relation.provider),
        "requirer": str(relation.requirer),
        "interface": relation.interface,
        "type": relation.type,
        "status": relation.status.state,
        "message": relation.status.message,
    }


def storage_document(listed: list[StorageInfo]) -> Json:
    """Each is in "storage", and again in "filesystems" or "volumes", or in both."""
    document: Json = {}
    for storage in listed:
        status = StatusInfo(storage.status.state, storage.message, storage.status.since)
        standing, units = {"life": storage.life, "status": _status(status)}, {}
        if held := storage.attachment:
            where = {"machine": held.machine, "location": storage.location, "life": held.life}
            units[held.unit] = without_blanks(where)
        instance = {"kind": storage.kind, **standing, "persistent": storage.persistent}
        if units:
            instance["attachments"] = {"units": units}
        document.setdefault("storage", {})[storage.id] = instance
        if storage.kind == "filesystem":
            filesystem = _backing(storage, units, {"mount-point": storage.location}) | standing
            filesystem |= {"volume": storage.backing_id} if storage.on_device else {}
            document.setdefault("filesystems", {})[storage.backing_id] = filesystem
        if storage.on_device:
            volume = _backing(storage, units, {"device": storage.device_name}) | standing
            volume["persistent"] = storage.persistent
            document.setdefault("volumes", {})[storage.backing_id] = volume
    return document


def _backing(storage: StorageInfo, units: Json, where: Json) -> Json:
    backing: Json = {"storage": storage.id, "pool": storage.pool, "size": storage.size_mib}
    if storage.id_at_provider:
        backing["provider-id"] = storage.id_at_provider
    if storage.machine:
        machines = {storage.machine: {**where, "read-only": storage.read_only, "life": "alive"}}
        backing["attachments"] = {"machines": machines, "units": units}
    return backing
