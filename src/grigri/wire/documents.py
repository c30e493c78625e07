"""The Python client's requests whose replies are dictionaries, as the command line prints them.

Each is a typed reply, rendered. Inside grigri, ask for that: `ShowConfig` or `FindModels`.
"""

from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.domain.frozen import frozen
from grigri.wire.applications import ApplicationConfig, ConfigSetting
from grigri.wire.models import ModelInfo
from grigri.wire.requests import ControllerRequest, ModelRequest


@frozen
class GetConfig(ModelRequest[Json]):
    """Juju's `config APP` document."""

    application: str


@frozen
class ListModels(ControllerRequest[list[Json]]):
    """Each model as in Juju's `show-model`, with its "machine-count" and "unit-count"."""

    any_release = True


def config_document(config: ApplicationConfig, *, settings: str = "settings") -> Json:
    """Juju's API has another key for the `settings`."""
    return {
        "application": config.application,
        "application-config": {"trust": _setting(config.trust) | {"type": "bool"}},  # Juju's word
        "charm": config.charm,
        settings: {name: _setting(each) for name, each in config.settings.items()},
    }


def model_document(model: ModelInfo, *, counts: bool = True) -> Json:
    """Its times are seconds since the epoch."""
    credential = {"name": model.credential, "owner": model.credential_owner, "cloud": model.cloud}
    status = {"current": model.status.state, "since": model.status.since}
    machines = {machine: {"cores": cores} for machine, cores in model.cores.items()}
    return {
        "name": model.full_name,
        "short-name": model.name,
        "model-uuid": model.uuid,
        "model-type": "iaas",
        "controller-uuid": model.controller_uuid,
        "controller-name": model.controller_name,
        "is-controller": model.is_controller,
        "owner": model.owner,
        "cloud": model.cloud,
        "region": model.region,
        "type": model.cloud_type,
        **({"credential": credential} if model.credential else {}),
        "life": model.life,
        "status": status | without_blanks({"message": model.status.message}),
        "users": {
            name: without_blanks(hyphenated(user)) | {"last-connection": user.last_connection}
            for name, user in model.users.items()
        },
        **without_blanks({"machines": machines}),
        "sla": "unsupported",
        "agent-version": model.agent_version,
    } | ({"machine-count": model.machine_count, "unit-count": model.unit_count} if counts else {})


def _setting(setting: ConfigSetting) -> Json:
    option, value = setting.option, setting.value
    entry = {
        "default": option.default,
        "description": option.description,
        "source": "unset" if value is None else "default" if value == option.default else "user",
        "type": option.type,
        "value": value,
    }
    return {key: item for key, item in entry.items() if item is not None}
