"""A model, in each of the forms that Juju's API has for it."""

from grigri.controller.juju_api.formats.tags import credential_tag, tag
from grigri.controller.juju_api.formats.times import timestamp
from grigri.domain.documents import Json, hyphenated
from grigri.wire.models import ModelInfo
from grigri.wire.users import Grantee

_NO_ACCESS = Grantee("", "")


def model_info(model: ModelInfo) -> Json:
    users = [
        hyphenated(user, last_connection=timestamp(user.last_connection))
        | {"user": name, "model-tag": tag("model", model.uuid)}
        for name, user in model.users.items()
    ]
    machines = [{"id": name, "hardware": {"cores": cores}} for name, cores in model.cores.items()]
    return _described(model) | {"users": users, "machines": machines}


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


def _identity(model: ModelInfo) -> Json:
    owner = tag("user", model.owner)
    return {"name": model.name, "uuid": model.uuid, "type": "iaas", "owner-tag": owner}


def _described(model: ModelInfo) -> Json:
    status = model.status
    credential = model.credential and credential_tag(model.cloud, model.owner, model.credential)
    return _identity(model) | {
        "controller-uuid": model.controller_uuid,
        "is-controller": model.is_controller,
        "provider-type": model.cloud_type,
        "cloud-tag": tag("cloud", model.cloud),
        "cloud-region": model.region,
        "cloud-credential-tag": credential,
        "life": model.life,
        "status": {
            "status": status.state,
            "info": status.message,
            "since": timestamp(status.since),
        },
        "sla": {"level": "unsupported", "owner": ""},
        "agent-version": model.agent_version,
    }
