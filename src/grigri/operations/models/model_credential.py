"""Changing a model's credential. The new one must reach all that the model has in its cloud."""

from collections.abc import Iterator

from grigri.clouds.credentials import check_credential
from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import EMPTY_CREDENTIAL
from grigri.domain.errors import Conflict, GrigriError, Invalid, failing_to, quoted
from grigri.operations.controller import cloud_bindings
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.storage.views import volume_name
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.storage import Storage
from grigri.store.transaction import Transaction
from grigri.wire.clouds import CheckCredential, CredentialCheck
from grigri.wire.models import SetModelCredential
from grigri.wire.requests import Outcome


@route(access="admin", writes=True)
def set_model_credential(model: ModelScope, request: SetModelCredential) -> Outcome:
    scope, old = ControllerScope(model.session, model.context), model.cloud_binding
    if request.cloud != old.spec.name:
        raise Invalid(
            f"the model is on cloud {quoted(old.spec.name)}, not on {quoted(request.cloud)}",
            cure="name a credential for that cloud",
        )
    new = cloud_bindings.binding_with_credential(scope, old.spec, request)
    if new.name != old.name:
        with failing_to(f"use credential {quoted(request.credential)}"):
            _check_no_launch_under_way(model)
            _check_reach(model, new.spec)
        _move(scope, model, new.name)
    model.note(
        f'Changed cloud credential on model "{model.record.name}" to "{request.credential}".'
    )
    return model.outcome()


@route(access="login", writes=False)
def check_credential_on_models(
    scope: ControllerScope, request: CheckCredential
) -> list[CredentialCheck]:
    cloud, credential = cloud_bindings.stored_cloud(scope, request.cloud), request.credential
    check_credential(cloud, credential)
    checks = []
    user = scope.context.user
    for binding in cloud_bindings.under_credential(scope, cloud.name, user, credential.name):
        spec = cloud_bindings.with_credential(cloud, binding.spec, credential)
        for record in scope.find(Model, site=binding.name):
            fault = "" if spec == binding.spec else _fault(scope.model(record.uuid), spec)
            checks.append(CredentialCheck(record.name, record.uuid, fault))
    return sorted(checks, key=lambda check: check.model)


def _fault(model: ModelScope, spec: CloudSpec) -> str:
    try:
        _check_reach(model, spec)
    except GrigriError as error:
        return str(error)
    return ""


def _machines(model: ModelScope) -> list[Machine]:
    """Those that are the cloud's own instances."""
    return model.find(Machine, site=model.record.site, hosted=False)


def _check_no_launch_under_way(model: ModelScope) -> None:
    """It could land where only the old credential reaches."""
    for machine in _machines(model):
        if machine.token and not (machine.instance_id or machine.failed):
            raise Conflict(
                f"machine {machine.id} is being launched", cure="wait until it starts or fails"
            )


def _check_reach(model: ModelScope, spec: CloudSpec) -> None:
    tokens = set(model.context.launches(spec))
    unseen = [
        f"machine {machine.id}"
        for machine in _machines(model)
        if machine.instance_id and machine.token and machine.token not in tokens
    ]
    unseen += [
        f"storage {storage.id}"
        for storage in model.find(Storage, at_rest=True)
        if storage.is_volume and volume_name(model, storage) not in model.context.volumes(spec)
    ]
    if unseen:
        raise Conflict(
            f"the cloud does not show it {', '.join(unseen)}",
            cure="use a credential of the same account, or remove what the cloud no longer has",
        )


def _move(scope: ControllerScope, model: ModelScope, binding: str) -> None:
    """What the model has retired stays with the old binding, whose poller still watches for it."""
    model.update_where(Machine, {"site": binding}, site=model.record.site)
    model.change_model(site=binding)
    if model.record.name == CONTROLLER_MODEL:
        scope.update(scope.controller, site=binding)
    for uuid in scope.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL):
        scope.model(uuid).schedule("survey", binding)


@formatter(Model, "site")
def format_credential(store: Transaction, old: Model | None, new: Model) -> Iterator[str]:
    if old:
        before, after = (store.one(CloudBinding, each.site) for each in (old, new))
        if (before.owner, before.spec.credential_name) != (after.owner, after.spec.credential_name):
            yield f"use credential {after.spec.credential_name or EMPTY_CREDENTIAL.name}"
