"""The controller's clouds and credentials. Nothing that a model depends on can be removed.

A credential is its owner's alone. A superuser, who may add a model for them, can see its name and
give them another, but can neither read it nor change it.
"""

from collections.abc import Collection

from grigri.clouds.credentials import auth_types, check_credential
from grigri.domain.access import ADMIN
from grigri.domain.cloud_definitions import CloudDefinition, check_name
from grigri.domain.errors import Conflict, Denied, Invalid, quoted
from grigri.operations.access.grantees import acting_for, grantees
from grigri.operations.controller import cloud_bindings
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.clouds import StoredCloud, StoredCredential
from grigri.store.records.controller import CloudBinding, User
from grigri.store.records.machines import RetiredToken
from grigri.store.tables import columns
from grigri.wire.clouds import (
    AddCloud,
    CredentialInfo,
    ListAuthTypes,
    ListClouds,
    ListCloudUsers,
    ListCredentials,
    PutCredentials,
    RemoveCloud,
    RemoveCredential,
    UpdateCloud,
)
from grigri.wire.requests import Outcome
from grigri.wire.users import Grantee


@route(access="login", writes=False)
def list_clouds(scope: ControllerScope, _request: ListClouds) -> list[CloudDefinition]:
    clouds = sorted(scope.find(StoredCloud), key=lambda cloud: cloud.name)
    return [cloud.definition for cloud in clouds if scope.context.level_among(cloud.users)]


@route(access="login", writes=False)
def list_auth_types(scope: ControllerScope, _request: ListAuthTypes) -> dict[str, list[str]]:
    return {cloud.name: auth_types(cloud) for cloud in list_clouds(scope, ListClouds())}


@route(access="login", writes=False)
def list_cloud_users(
    scope: ControllerScope, _request: ListCloudUsers
) -> dict[str, dict[str, Grantee]]:
    return {
        cloud.name: {
            user.name: Grantee(user.display_name, access)
            for user, access in grantees(scope, {ADMIN: "admin"} | cloud.users, level)
        }
        for cloud in scope.find(StoredCloud)
        if (level := scope.context.level_among(cloud.users))
    }


# A cloud's endpoint decides where its users' credentials are sent.
@route(access="superuser", writes=True)
def add_cloud(scope: ControllerScope, request: AddCloud) -> Outcome:
    cloud = _checked(request.cloud)
    if scope.exists(StoredCloud, name=cloud.name):
        raise Conflict(
            f"cloud {quoted(cloud.name)} already exists on the controller",
            cure="change it with 'grigri update-cloud'",
        )
    scope.insert(StoredCloud(cloud.name, cloud, {scope.context.user: "admin"}))
    if request.credential:
        put_credentials(scope, PutCredentials({cloud.name: (request.credential,)}))
    return Outcome()


# A cloud's endpoint decides where its users' credentials are sent.
@route(access="superuser", writes=True)
def update_cloud(scope: ControllerScope, request: UpdateCloud) -> Outcome:
    cloud = _checked(request.cloud)
    before = cloud_bindings.stored_cloud(scope, cloud.name)
    if cloud.type != before.type:
        raise Conflict(
            f"cloud {quoted(cloud.name)} is of type {quoted(before.type)}, which cannot change",
            cure="add the new one under another name",
        )
    for credential in scope.pluck(StoredCredential, lambda s: s.credential, cloud=cloud.name):
        check_credential(cloud, credential)
    scope.update_where(StoredCloud, {"definition": cloud}, name=cloud.name)
    cloud_bindings.refresh(scope, cloud)
    return Outcome()


@route(access="login", writes=True)
def remove_cloud(scope: ControllerScope, request: RemoveCloud) -> Outcome:
    name = cloud_bindings.require_cloud(scope, request.name, "admin").name
    cloud_bindings.remove(scope, cloud_bindings.of_cloud(scope, name), f"cloud {quoted(name)}")
    scope.delete_where(StoredCredential, cloud=name)
    scope.delete_where(StoredCloud, name=name)
    defaults = scope.controller.region_defaults
    kept = {place: defaults[place] for place in defaults if not place.startswith(f"{name}/")}
    scope.update(scope.controller, region_defaults=kept)
    return Outcome()


@route(access="login", writes=False)
def list_credentials(scope: ControllerScope, request: ListCredentials) -> list[CredentialInfo]:
    owner = acting_for(scope, request.owner)
    if request.show_secrets and owner != scope.context.user:
        raise Denied("permission denied: only its owner may read a credential")
    own = scope.find(StoredCredential, owner=owner)
    return [
        CredentialInfo(
            stored.cloud,
            stored.credential if request.show_secrets else stored.credential.without_secrets(),
            tuple(cloud_bindings.models_on(scope, _bindings_under(scope, stored))),
        )
        for stored in sorted(own, key=lambda it: (it.cloud, it.name))
    ]


@route(access="login", writes=True)
def put_credentials(scope: ControllerScope, request: PutCredentials) -> Outcome:
    owner = acting_for(scope, request.owner)
    for name, credentials in request.credentials.items():
        cloud = cloud_bindings.stored_cloud(scope, name)
        for credential in credentials:
            check_credential(cloud, credential)
            _put(scope, StoredCredential(name, credential.name, credential, owner), request.replace)
        cloud_bindings.refresh(scope, cloud)
    return Outcome()


def _put(scope: ControllerScope, new: StoredCredential, replace: bool) -> None:
    old = scope.get(StoredCredential, new.cloud, new.owner, new.name)
    is_own = new.owner == scope.context.user
    if old and not (replace and (is_own or old == new)):
        raise Conflict(
            f"credential {quoted(new.name)} for cloud {quoted(new.cloud)} "
            "already exists on the controller",
            cure="change it with 'grigri update-credential'"
            if is_own
            else f"only {new.owner} may change it",
        )
    scope.put(new)


@route(access="login", writes=True)
def remove_credential(scope: ControllerScope, request: RemoveCredential) -> Outcome:
    cloud, owner, name = request.cloud, scope.context.user, request.name
    credential = cloud_bindings.stored_credential(scope, cloud, owner, name)
    _delete_credential(scope, StoredCredential(cloud, name, credential, owner))
    return Outcome()


def delete_unused_credentials(scope: ControllerScope, owner: str) -> None:
    for stored in scope.find(StoredCredential, owner=owner):
        if not cloud_bindings.models_on(scope, _bindings_under(scope, stored)):
            _delete_credential(scope, stored)


def delete_former_users_credentials(
    scope: ControllerScope, retired_before: float, polled: Collection[str]
) -> None:
    """Those that outlived their owner for a model's sake, once no instance can still land.

    The clock may have stepped, so the cloud bindings that are still `polled` count as watched.
    """
    for stored in scope.find(
        StoredCredential, owner=scope.pluck(User, lambda u: u.name, removed=True)
    ):
        under = _bindings_under(scope, stored)
        recent = columns(RetiredToken).retired >= retired_before
        names = [binding.name for binding in under]
        is_watched = any(n in polled for n in names) or scope.exists(
            RetiredToken, recent, site=names
        )
        if not (is_watched or cloud_bindings.models_on(scope, under)):
            _delete_credential(scope, stored)


def _delete_credential(scope: ControllerScope, stored: StoredCredential) -> None:
    cloud_bindings.remove(
        scope, _bindings_under(scope, stored), f"credential {quoted(stored.name)}"
    )
    scope.delete(stored)


def _bindings_under(scope: ControllerScope, stored: StoredCredential) -> list[CloudBinding]:
    return cloud_bindings.under_credential(scope, stored.cloud, stored.owner, stored.name)


def _checked(cloud: CloudDefinition) -> CloudDefinition:
    check_name("cloud", cloud.name)
    if not cloud.regions:
        raise Invalid(f"cloud {quoted(cloud.name)} has no region")
    for region in cloud.regions:
        check_name("region", region.name)
    return cloud
