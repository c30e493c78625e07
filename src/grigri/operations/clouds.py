"""The controller's clouds and credentials. Nothing that a model depends on can be removed."""

from grigri.domain.cloud_definitions import CloudDefinition, check_name
from grigri.domain.errors import Conflict, Invalid, quoted
from grigri.operations import sites
from grigri.operations.scope import ControllerScope
from grigri.store.records.clouds import StoredCloud, StoredCredential
from grigri.wire.clouds import (
    AddCloud,
    HeldCredential,
    ListClouds,
    ListCredentials,
    PutCredentials,
    RemoveCloud,
    RemoveCredential,
    UpdateCloud,
)
from grigri.wire.requests import Outcome


def list_clouds(scope: ControllerScope, _request: ListClouds) -> list[CloudDefinition]:
    return sorted(scope.pluck(StoredCloud, "definition"), key=lambda cloud: cloud.name)


def add_cloud(scope: ControllerScope, request: AddCloud) -> Outcome:
    cloud = _checked(request.cloud)
    if scope.exists(StoredCloud, name=cloud.name):
        raise Conflict(
            f"cloud {quoted(cloud.name)} already exists on the controller",
            cure="change it with 'grigri update-cloud'",
        )
    scope.insert(StoredCloud(cloud.name, cloud))
    if request.credential:
        put_credentials(scope, PutCredentials(cloud.name, (request.credential,)))
    return Outcome()


def update_cloud(scope: ControllerScope, request: UpdateCloud) -> Outcome:
    cloud = _checked(request.cloud)
    before = sites.stored_cloud(scope, cloud.name)
    if cloud.type != before.type:
        raise Conflict(
            f"cloud {quoted(cloud.name)} is of type {quoted(before.type)}, which cannot change",
            cure="add the new one under another name",
        )
    for credential in scope.pluck(StoredCredential, "credential", cloud=cloud.name):
        cloud.check_credential(credential)
    scope.put(StoredCloud(cloud.name, cloud))
    sites.refresh_sites(scope, cloud)
    return Outcome()


def remove_cloud(scope: ControllerScope, request: RemoveCloud) -> Outcome:
    name = sites.stored_cloud(scope, request.name).name
    sites.remove_sites(scope, sites.sites_of(scope, name), f"cloud {quoted(name)}")
    scope.delete_where(StoredCredential, cloud=name)
    scope.delete_where(StoredCloud, name=name)
    return Outcome()


def list_credentials(scope: ControllerScope, request: ListCredentials) -> list[HeldCredential]:
    return [
        HeldCredential(
            stored.cloud,
            stored.credential if request.show_secrets else stored.credential.without_secrets(),
            tuple(sites.models_on(scope, sites.sites_of(scope, stored.cloud, stored.name))),
        )
        for stored in sorted(scope.find(StoredCredential), key=lambda it: (it.cloud, it.name))
    ]


def put_credentials(scope: ControllerScope, request: PutCredentials) -> Outcome:
    cloud = sites.stored_cloud(scope, request.cloud)
    for credential in request.credentials:
        cloud.check_credential(credential)
        if not request.replace and scope.exists(
            StoredCredential, cloud=cloud.name, name=credential.name
        ):
            raise Conflict(
                f"credential {quoted(credential.name)} for cloud {quoted(cloud.name)} "
                "already exists on the controller",
                cure="change it with 'grigri update-credential'",
            )
        scope.put(StoredCredential(cloud.name, credential.name, credential))
    sites.refresh_sites(scope, cloud)
    return Outcome()


def remove_credential(scope: ControllerScope, request: RemoveCredential) -> Outcome:
    cloud, name = request.cloud, request.name
    sites.stored_credential(scope, cloud, name)
    sites.remove_sites(scope, sites.sites_of(scope, cloud, name), f"credential {quoted(name)}")
    scope.delete_where(StoredCredential, cloud=cloud, name=name)
    return Outcome()


def _checked(cloud: CloudDefinition) -> CloudDefinition:
    check_name("cloud", cloud.name)
    if not cloud.regions:
        raise Invalid(f"cloud {quoted(cloud.name)} has no region")
    for region in cloud.regions:
        check_name("region", region.name)
    return cloud
