"""Cloud bindings: one region of a cloud under one credential, as models and machines use it.

Each is updated whenever its cloud or its credential changes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from grigri.clouds.credentials import check_credential, needs_credential
from grigri.clouds.settings import in_project
from grigri.domain.access import ADMIN, CLOUD_ACCESS
from grigri.domain.cloud import CloudSpec
from grigri.domain.cloud_definitions import EMPTY_CREDENTIAL, CloudDefinition, Credential
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.operations.job_failures import retry_at_cloud
from grigri.operations.scope import ControllerScope, ModelScope, lacks_access
from grigri.store.records.clouds import StoredCloud, StoredCredential
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine, RetiredToken
from grigri.store.records.models import Model
from grigri.store.records.snapshots import Snapshot
from grigri.store.records.storage import Storage
from grigri.wire.models import AddModel, SetModelCredential


def binding_name(spec: CloudSpec, owner: str = ADMIN) -> str:
    name = f"{spec.name}/{spec.region}/{spec.credential_name}" + f"/{owner}" * (owner != ADMIN)
    return f"{name} in {spec.project}" if spec.project else name


def stored_cloud(scope: ControllerScope, name: str) -> CloudDefinition:
    return require_cloud(scope, name, "add-model").definition


def require_cloud(scope: ControllerScope, name: str, level: str) -> StoredCloud:
    """The cloud, if the caller has that level of access to it."""
    stored = scope.get(StoredCloud, name)
    if not CLOUD_ACCESS.includes(scope.context.level_among(stored.users if stored else {}), level):
        raise lacks_access(level, f"cloud {quoted(name)}")
    if stored is None:
        raise NotFound(
            f"this controller has no cloud {quoted(name)}",
            cure="run 'grigri clouds' to list them, or 'grigri add-cloud --controller' to add one",
        )
    return stored


def stored_credential(scope: ControllerScope, cloud: str, owner: str, name: str) -> Credential:
    if stored := scope.get(StoredCredential, cloud, owner, name):
        return stored.credential
    raise NotFound(
        f"this controller has no credential {quoted(name)} for cloud {quoted(cloud)}",
        cure="run 'grigri credentials' to list them",
    )


def binding_for_model(
    scope: ControllerScope, request: AddModel, owner: str, config: dict[str, Any]
) -> CloudBinding:
    """The binding that the request and its checked config choose, made if it is new."""
    own = scope.one(CloudBinding, scope.controller.site).spec
    cloud, region = _cloud_and_region(scope, own, request.cloud)
    spec = cloud.spec(region, _credential(scope, cloud, owner, request))
    return _find_or_add(scope, in_project(spec, scope.controller.defaults_in(spec) | config), owner)


def binding_with_credential(
    scope: ControllerScope, old: CloudSpec, request: SetModelCredential
) -> CloudBinding:
    """The binding under one of the caller's credentials, made if it is new."""
    cloud, owner = stored_cloud(scope, old.name), scope.context.user
    spec = with_credential(cloud, old, _credential(scope, cloud, owner, request))
    return _find_or_add(scope, spec, owner)


def with_credential(
    cloud: CloudDefinition, old: CloudSpec, credential: Credential | None
) -> CloudSpec:
    """The same region and project, by the cloud's present definition."""
    return replace(cloud.spec(old.region, credential), project=old.project)


def move_to_project(model: ModelScope, config: Mapping[str, Any]) -> None:
    """Move a model to the LXD project that its new config names. Instances cannot follow it."""
    binding = model.cloud_binding
    spec = in_project(binding.spec, config)
    if spec == binding.spec:
        return
    if model.exists(Machine) or model.exists(Storage):
        raise Conflict(
            "cannot change project, as the model has machines or storage in the present one",
            cure="add another model, with --config project=NAME",
        )
    model.change_model(site=_find_or_add(model, spec, binding.owner).name)


def _find_or_add(scope: ControllerScope | ModelScope, spec: CloudSpec, owner: str) -> CloudBinding:
    owner = owner if spec.credential_name else ADMIN  # All users share one with no credential.
    if binding := scope.get(CloudBinding, binding_name(spec, owner)):
        return binding
    scope.context.rules(spec).hosts_containers  # noqa: B018 - refuses a type with no provider
    return scope.insert(CloudBinding(binding_name(spec, owner), spec, owner))


def of_cloud(scope: ControllerScope, cloud: str) -> list[CloudBinding]:
    """Manual hosts, whose bindings are made from no cloud, are never among them."""
    return [
        binding
        for binding in scope.find(CloudBinding)
        if binding.name == binding_name(binding.spec, binding.owner) and binding.spec.name == cloud
    ]


def under_credential(
    scope: ControllerScope, cloud: str, owner: str, credential: str
) -> list[CloudBinding]:
    return [
        binding
        for binding in of_cloud(scope, cloud)
        if (binding.owner, binding.spec.credential_name) == (owner, credential)
    ]


def models_on(scope: ControllerScope, bindings: list[CloudBinding]) -> list[str]:
    names = {binding.name for binding in bindings}
    return sorted(model.name for model in scope.find(Model) if model.site in names)


def refresh(scope: ControllerScope, cloud: CloudDefinition) -> None:
    """Carry a change to the cloud, or to a credential for it, to its bindings."""
    for binding in of_cloud(scope, cloud.name):
        region, name = binding.spec.region, binding.spec.credential_name
        if cloud.has_region(region):
            credential = stored_credential(scope, cloud.name, binding.owner, name) if name else None
            scope.update(binding, spec=with_credential(cloud, binding.spec, credential))
            retry_at_cloud(scope, binding.name)
        else:
            remove(scope, [binding], f"region {quoted(region)}")


def remove(scope: ControllerScope, bindings: list[CloudBinding], what: str) -> None:
    if models := models_on(scope, bindings):
        raise Conflict(
            f"{what} is used by the models {', '.join(models)}", cure="destroy them first"
        )
    if names := scope.pluck(Snapshot, lambda s: s.name, site=[each.name for each in bindings]):
        cause = f"{what} holds the snapshots {', '.join(sorted(names))}"
        raise Conflict(cause, cure="remove them first")
    for binding in bindings:
        scope.delete_where(RetiredToken, site=binding.name)
        scope.delete(binding)


def _cloud_and_region(
    scope: ControllerScope, own: CloudSpec, text: str
) -> tuple[CloudDefinition, str]:
    name, slash, region = text.partition("/")
    names_cloud = slash or scope.exists(StoredCloud, name=name)
    if not names_cloud and (not name or stored_cloud(scope, own.name).has_region(name)):
        name, region = own.name, name
    return stored_cloud(scope, name), region or (own.region if name == own.name else "")


def _default_credential(scope: ControllerScope, cloud: CloudDefinition, owner: str) -> str:
    own = scope.one(CloudBinding, scope.controller.site)
    if (cloud.name, owner) == (own.spec.name, own.owner):
        return own.spec.credential_name
    names = scope.pluck(StoredCredential, lambda s: s.name, cloud=cloud.name, owner=owner)
    if len(names) != 1 and needs_credential(cloud):
        raise Invalid(
            f"cloud {quoted(cloud.name)} has {len(names) or 'no'} credentials here",
            cure="name one with --credential, or add one with 'grigri add-credential'",
        )
    return names[0] if len(names) == 1 else ""


def _credential(
    scope: ControllerScope,
    cloud: CloudDefinition,
    owner: str,
    request: AddModel | SetModelCredential,
) -> Credential | None:
    def is_stored(name: str) -> bool:
        return scope.exists(StoredCredential, cloud=cloud.name, owner=owner, name=name)

    if (offered := request.offered) and not is_stored(offered.name):
        check_credential(cloud, offered)
        scope.insert(StoredCredential(cloud.name, offered.name, offered, owner))
    name = request.credential or (
        offered.name if offered else _default_credential(scope, cloud, owner)
    )
    if name == EMPTY_CREDENTIAL.name and not (is_stored(name) or needs_credential(cloud)):
        return None
    return stored_credential(scope, cloud.name, owner, name) if name else None
