"""A model, in each of the forms that Juju's API has for it."""

from grigri.controller.juju_api.formats.tags import credential_tag, tag
from grigri.controller.juju_api.formats.times import timestamp
from grigri.domain.cloud_definitions import EMPTY_CREDENTIAL
from grigri.domain.documents import Json, hyphenated
from grigri.wire.models import ModelInfo
from grigri.wire.snapshot import MachineStatus, ModelSnapshot
from grigri.wire.storage import StorageInfo
from grigri.wire.users import Grantee

INTERNAL_BACKEND = "internal"

_NO_ACCESS = Grantee("", "")
_COLOURS = {"error": "red", "blocked": "yellow"}  # the worst first


def model_info(model: ModelInfo) -> Json:
    users = [
        hyphenated(user, last_connection=timestamp(user.last_connection))
        | {"user": name, "model-tag": tag("model", model.uuid)}
        for name, user in model.users.items()
    ]
    machines = [{"id": name, "hardware": {"cores": cores}} for name, cores in model.cores.items()]
    backend = internal_backend(model.controller_uuid, model.secret_count)
    feature = {"name": "juju", "description": "the version of Juju that charms may assume"}
    return _described(model) | {
        "users": users,
        "machines": machines,
        "cloud-credential-validity": True,
        "secret-backends": [backend] if model.secret_count else [],
        "supported-features": [feature | {"version": model.agent_version}],
    }


def internal_backend(controller_uuid: str, secrets: int) -> Json:
    return {
        "result": {"name": INTERNAL_BACKEND, "backend-type": "controller", "config": {}},
        "id": controller_uuid,
        "num-secrets": secrets,
        "status": "active",
    }


def credential_of(model: ModelInfo) -> tuple[str, str]:
    """Its owner and its name. Version 1 of the Terraform provider panics if there is none."""
    return model.credential_owner or model.owner, model.credential or EMPTY_CREDENTIAL.name


def model_status(snapshot: ModelSnapshot) -> Json:
    """What destroying the model would remove."""
    model, machines = snapshot.model, snapshot.machines.values()
    return {
        "model-tag": tag("model", model.uuid),
        "owner-tag": tag("user", model.owner),
        "life": model.life,
        "type": "iaas",
        "hosted-machine-count": sum(not machine.vote for machine in machines),
        "application-count": len(snapshot.applications),
        "unit-count": len(snapshot.units),
        "applications": [{"name": name} for name in snapshot.applications],
        "machines": [_machine(machine) for machine in machines],
        "volumes": [_storage(each) for each in snapshot.storage if each.kind == "block"],
        "filesystems": [_storage(each) for each in snapshot.storage if each.kind == "filesystem"],
    }


def model_summary(model: ModelInfo, user: str) -> Json:
    granted, cores = model.users.get(user, _NO_ACCESS), sum(model.cores.values())
    counts = {"machines": model.machine_count, "cores": cores, "units": model.unit_count}
    return _described(model) | {
        "user-access": granted.access,
        "last-connection": timestamp(granted.last_connection),
        "counts": [{"entity": kind, "count": count} for kind, count in counts.items() if count],
    }


def user_model(model: ModelInfo, user: str) -> Json:
    seen = model.users.get(user, _NO_ACCESS).last_connection
    return {"model": _identity(model), "last-connection": timestamp(seen)}


def model_abstract(model: ModelInfo, snapshot: ModelSnapshot, annotations: dict[str, str]) -> Json:
    """What a summary watcher reports: the model's size, and a colour for its health."""
    agents = [(m.id, m.agent) for m in snapshot.machines.values()]
    agents += [(u.name, u.workload) for u in snapshot.units.values()]
    troubled = [(name, status) for name, status in agents if status.state in _COLOURS]
    states = {status.state for _, status in troubled}
    return {
        "uuid": model.uuid,
        "controller": model.controller_name,
        "name": model.name,
        "admins": [name for name, user in model.users.items() if user.access == "admin"],
        "cloud": model.cloud,
        "region": model.region,
        "credential": "/".join((model.cloud, *credential_of(model))),
        "size": {
            "machines": len(snapshot.hosts),
            "containers": len(snapshot.machines) - len(snapshot.hosts),
            "applications": len(snapshot.applications),
            "units": len(snapshot.units),
            "relations": len(snapshot.relations),
        },
        "status": next((_COLOURS[state] for state in _COLOURS if state in states), "green"),
        "messages": [{"agent": name, "message": status.message} for name, status in troubled],
        "annotations": annotations,
    }


def _machine(machine: MachineStatus) -> Json:
    return {
        "id": machine.id,
        "instance-id": machine.instance_id,
        "hardware": {"cores": int(machine.hardware.get("cores", 0))},
        "status": machine.agent.state,
        "message": machine.agent.message,
        "has-vote": machine.vote == "has-vote",
        "wants-vote": bool(machine.vote),
    }


def _storage(storage: StorageInfo) -> Json:
    return {
        "id": storage.backing_id,
        "provider-id": storage.provider_id,
        "status": storage.status.state,
        "message": storage.message,
        "detachable": storage.persistent,
    }


def _identity(model: ModelInfo) -> Json:
    owner = tag("user", model.owner)
    return {"name": model.name, "uuid": model.uuid, "type": "iaas", "owner-tag": owner}


def _described(model: ModelInfo) -> Json:
    status = model.status
    return _identity(model) | {
        "controller-uuid": model.controller_uuid,
        "is-controller": model.is_controller,
        "provider-type": model.cloud_type,
        "cloud-tag": tag("cloud", model.cloud),
        "cloud-region": model.region,
        "cloud-credential-tag": credential_tag(model.cloud, *credential_of(model)),
        "life": model.life,
        "status": {
            "status": status.state,
            "info": status.message,
            "since": timestamp(status.since),
        },
        "sla": {"level": "unsupported", "owner": ""},
        "agent-version": model.agent_version,
    }
