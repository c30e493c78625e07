"""The controller's clouds and credentials. Nothing that a model depends on can be removed.

A credential is its owner's alone: no other user can list, change or use it.
"""

from collections.abc import Collection, Iterable

from grigri.clouds.credentials import check_credential
from grigri.domain.access import ADMIN
from grigri.domain.cloud_definitions import CloudDefinition, Credential, check_name
from grigri.domain.errors import Conflict, Invalid, quoted
from grigri.operations.access.grantees import grantees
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
    own = scope.find(StoredCredential, owner=scope.context.user)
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
    for cloud, credentials in request.credentials.items():
        _put(scope, cloud_bindings.stored_cloud(scope, cloud), credentials, request.replace)
    return Outcome()


def _put(
    scope: ControllerScope, cloud: CloudDefinition, credentials: Iterable[Credential], replace: bool
) -> None:
    owner = scope.context.user
    for credential in credentials:
        check_credential(cloud, credential)
        if not replace and scope.exists(
            StoredCredential, cloud=cloud.name, owner=owner, name=credential.name
        ):
            raise Conflict(
                f"credential {quoted(credential.name)} for cloud {quoted(cloud.name)} "
                "already exists on the controller",
                cure="change it with 'grigri update-credential'",
            )
        scope.put(StoredCredential(cloud.name, credential.name, credential, owner))
    cloud_bindings.refresh(scope, cloud)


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
