"""What `ShowModel` says of a model, in each of the forms that Juju's API has for it."""

from grigri.controller.juju_api.formats.tags import credential_tag, tag
from grigri.controller.juju_api.formats.times import timestamp
from grigri.wire.requests import Document


def model_info(model: Document) -> Document:
    users = [
        {
            "user": name,
            "display-name": user.get("display-name", ""),
            "access": user["access"],
            "last-connection": timestamp(user["last-connection"]),
            "model-tag": tag("model", model["model-uuid"]),
        }
        for name, user in model["users"].items()
    ]
    machines = [{"id": name, "hardware": it} for name, it in model.get("machines", {}).items()]
    return _described(model) | {"users": users, "machines": machines}


def model_summary(model: Document, user: str) -> Document:
    granted = model["users"].get(user, {})
    counts = {
        "machines": model["machine-count"],
        "cores": sum(machine["cores"] for machine in model.get("machines", {}).values()),
        "units": model["unit-count"],
    }
    return _described(model) | {
        "user-access": granted.get("access", ""),
        "last-connection": timestamp(granted.get("last-connection")),
        "counts": [{"entity": kind, "count": count} for kind, count in counts.items() if count],
    }


def user_model(model: Document, user: str) -> Document:
    seen = model["users"].get(user, {}).get("last-connection")
    return {"model": _identity(model), "last-connection": timestamp(seen)}


def _identity(model: Document) -> Document:
    return {
        "name": model["short-name"],
        "uuid": model["model-uuid"],
        "type": model["model-type"],
        "owner-tag": tag("user", model["owner"]),
    }


def _described(model: Document) -> Document:
    status, credential = model["status"], model.get("credential")
    return _identity(model) | {
        "controller-uuid": model["controller-uuid"],
        "is-controller": model["is-controller"],
        "provider-type": model["type"],
        "cloud-tag": tag("cloud", model["cloud"]),
        "cloud-region": model["region"],
        "cloud-credential-tag": credential_tag(**credential) if credential else "",
        "life": model["life"],
        "status": {
            "status": status["current"],
            "info": status.get("message", ""),
            "since": timestamp(status["since"]),
        },
        "sla": {"level": model["sla"], "owner": ""},
        "agent-version": model["agent-version"],
    }
