"""Adding, describing and configuring models."""

import uuid
from collections.abc import Iterator
from typing import Any

from grigri import JUJU_VERSION
from grigri.clouds.settings import default_config
from grigri.domain.access import ADMIN
from grigri.domain.errors import Conflict, Unsupported
from grigri.domain.model_config import NARROWED, current_name
from grigri.domain.names import check_model, natural_order
from grigri.domain.ssh_keys import parse_keys
from grigri.domain.status import Status
from grigri.operations.access.grantees import acting_for, grantees, last_connection
from grigri.operations.controller.cloud_bindings import binding_for_model, move_to_project
from grigri.operations.dry_run.formatters import field_changes, formatter, setting_changes
from grigri.operations.models.settings import changed_settings, check_new_proxies, checked_settings
from grigri.operations.networking.firewalls import firewalls_changed, manages_firewalls
from grigri.operations.networking.spaces import check_space
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.secrets import Secret
from grigri.store.transaction import Transaction
from grigri.wire.models import (
    AddModel,
    FindModels,
    GetModelConfig,
    ModelAdded,
    ModelInfo,
    SetModelConfig,
    Setting,
    ShowModel,
)
from grigri.wire.requests import Outcome
from grigri.wire.users import Grantee

CONTROLLER_MODEL = "controller"


@route(access="login", writes=True, dry_run=True)
def add_model(scope: ControllerScope, request: AddModel) -> ModelAdded:
    return add_model_as(scope, request, str(uuid.uuid4()))


def add_model_as(scope: ControllerScope, request: AddModel, model_uuid: str) -> ModelAdded:
    name, owner = check_model(request.name), acting_for(scope, request.owner)
    if scope.exists(Model, owner=owner, name=name):
        raise Conflict(
            f'model "{name}" for {owner} already exists',
            cure=f"choose another name, or run 'grigri switch {name}'",
        )
    if name == CONTROLLER_MODEL and owner != ADMIN:
        raise Conflict(f'"{name}" names the controller\'s own model', cure="choose another name")
    if scope.exists(Model, name=CONTROLLER_MODEL, life="dying"):
        raise Conflict("the controller is being destroyed")
    warnings: list[str] = []
    given = checked_settings(request.config, warnings.append)
    binding = binding_for_model(scope, request, owner, given)
    from_cloud = {
        key: value
        for key, value in binding.spec.config.items()
        if current_name(key) in default_config()
    }
    config = checked_settings(from_cloud, warnings.append)
    config |= scope.controller.defaults_in(binding.spec)
    config |= given
    _check_inherited(config)
    check_new_proxies({}, config)
    config, client_keys = _without_client_keys(config, given)
    record = scope.insert(
        Model(
            model_uuid,
            name,
            owner,
            binding.name,
            scope.now,
            config,
            users={owner: "admin"},
            client_keys=dict.fromkeys(client_keys, scope.context.user),
        )
    )
    model = scope.model(record.uuid)
    model.schedule("prune", at=scope.now + 3600)
    return ModelAdded(describe_model(model), tuple(warnings))


def _check_inherited(config: dict[str, Any]) -> None:
    for key in sorted(NARROWED.keys() & config.keys()):
        try:
            checked_settings({key: config[key]}, lambda _warning: None)
        except Unsupported as error:
            error.cure = f"run 'grigri model-defaults --reset {key}'"
            raise


def _without_client_keys(
    config: dict[str, Any], given: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Juju's clients put their own key in the settings of a model that they add."""
    keys = parse_keys(given.get("authorized-keys", ""))
    if clients := [str(key) for key in keys if key.is_of_client]:
        others = "\n".join(str(key) for key in keys if not key.is_of_client)
        config = config | {"authorized-keys": others}
    return config, clients


def require_alive(model: ModelScope) -> None:
    if model.record.life != "alive":
        raise Conflict(f'the model "{model.record.name}" is being destroyed')


@route(access="login", writes=False)
def find_models(scope: ControllerScope, _request: FindModels) -> list[ModelInfo]:
    records = sorted(scope.find(Model), key=lambda record: (record.owner, record.name))
    return [
        describe_model(scope.model(record.uuid))
        for record in records
        if scope.context.level_among(record.users)
    ]


@route(access="read", writes=False)
def show_model(model: ModelScope, _request: ShowModel) -> ModelInfo:
    return describe_model(model)


def model_status(model: ModelScope) -> Status:
    if model.record.frozen:
        return Status("busy", model.record.frozen, model.record.since)
    if model.record.life == "alive":
        return Status("available", "", model.record.since)
    left = f"{model.count(Application)} applications and {model.count(Machine)} machines"
    return Status("destroying", f"waiting for {left}", model.record.since)


def describe_model(model: ModelScope) -> ModelInfo:
    record, cloud = model.record, model.cloud_binding.spec
    hardware = dict(model.pluck(Machine, lambda m: (m.id, m.hardware)))
    return ModelInfo(
        name=record.name,
        owner=record.owner,
        uuid=record.uuid,
        controller_name=model.controller.name,
        controller_uuid=model.controller.uuid,
        is_controller=record.name == CONTROLLER_MODEL,
        cloud=cloud.name,
        region=cloud.region,
        cloud_type=cloud.type,
        credential=cloud.credential_name,
        life=record.life,
        status=model_status(model),
        users={
            user.name: Grantee(user.display_name, level, last_connection(model, user))
            for user, level in grantees(model, record.users, model.level)
        },
        cores={m: int(hardware[m].get("cores", 0)) for m in sorted(hardware, key=natural_order)},
        unit_count=model.count(Unit),
        agent_version=JUJU_VERSION,
        secret_count=model.count(Secret, source=""),
        credential_owner=model.cloud_binding.owner if cloud.credential_name else "",
    )


@route(access="read", writes=False)
def get_model_config(model: ModelScope, _request: GetModelConfig) -> dict[str, Setting]:
    record, cloud = model.record, model.cloud_binding.spec
    regional = model.controller.defaults_of_region(cloud.name, cloud.region)
    of_cloud = model.controller.defaults_of_cloud(cloud.name)
    fixed = {
        "agent-version": JUJU_VERSION,
        "name": record.name,
        "type": cloud.type,
        "uuid": record.uuid,
    }

    def setting(key: str, value: Any) -> Setting:
        if (key, value) in regional.items():
            return Setting(value, "region")
        if (key, value) in of_cloud.items():
            return Setting(value, "controller")
        return Setting(value, "default" if (key, value) in default_config().items() else "model")

    return {key: setting(key, value) for key, value in sorted((model.config | fixed).items())}


@route(access="write", writes=True)
def set_model_config(model: ModelScope, request: SetModelConfig) -> Outcome:
    # The output of `model-config` can be given back, with what could not be set now unchanged.
    current = get_model_config(model, GetModelConfig())
    given = {
        key: value
        for key, value in request.values.items()
        if key not in current
        or key in default_config().keys() - NARROWED
        or current[key].value != value
    }
    config = changed_settings(model.record.config, given, request.reset, model.warn)
    inherited = model.controller.defaults_in(model.cloud_binding.spec)
    config |= {key: inherited[key] for key in map(current_name, request.reset) if key in inherited}
    check_new_proxies(model.config, default_config() | config)
    config = {key: value for key, value in config.items() if value != default_config().get(key)}
    if config.get("default-space") not in (None, model.config["default-space"]):
        check_space(model, config["default-space"])
    if _firewall_settings(default_config() | config) != _firewall_settings(model.config):
        firewalls_changed(model, model.pluck(Machine, lambda m: m.id))
    if config.get("project") != model.record.config.get("project"):
        move_to_project(model, config)
    if config != model.record.config:
        model.change_model(config=config)
        for machine in model.pluck(Machine, lambda m: m.id):
            model.wake_machine(machine)
    return model.outcome()


def _firewall_settings(config: dict[str, Any]) -> str | None:
    return config["ssh-allow"] if manages_firewalls(config) else None


@formatter(Model)
def format_model(_store: Transaction, old: Model | None, new: Model) -> Iterator[str]:
    name = f"model {new.owner}/{new.name}"
    if old is None:
        yield f"add {name}"
    before, after = default_config() | (old.config if old else {}), default_config() | new.config
    old_keys = [str(before.pop("authorized-keys")), *(old.client_keys if old else ())]
    new_keys = [str(after.pop("authorized-keys")), *new.client_keys]
    yield from _key_changes("\n".join(old_keys), "\n".join(new_keys))
    yield from setting_changes("model", before, after)
    if old is None:
        return
    if old.life != new.life:
        yield f"destroy {name}"
    yield from field_changes("model", old, new, "constraints")


def _key_changes(old: str, new: str) -> Iterator[str]:
    if old == new:
        return
    before, after = dict.fromkeys(parse_keys(old)), dict.fromkeys(parse_keys(new))
    yield from (f"remove SSH key {key.summary}" for key in before if key not in after)
    yield from (f"add SSH key {key.summary}" for key in after if key not in before)
