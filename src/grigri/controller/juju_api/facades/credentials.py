"""Cloud: users' credentials.

A model with no credential is shown with `EMPTY_CREDENTIAL`, so that can be read by its name too.
"""

from msgspec import field

from grigri.controller.juju_api.facades.clouds import CLOUDS
from grigri.controller.juju_api.faults import fault, results
from grigri.controller.juju_api.formats.tags import (
    credential_tag,
    owned_credential,
    parse_credential_tag,
    untag,
)
from grigri.controller.juju_api.params import Entities, Entity, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.cloud_definitions import EMPTY_CREDENTIAL, Credential, names_a_file
from grigri.domain.documents import Json
from grigri.domain.errors import Conflict, GrigriError, Invalid, NotFound, quoted
from grigri.wire.clouds import (
    CheckCredential,
    CredentialCheck,
    CredentialInfo,
    ListAuthTypes,
    ListCredentials,
    PutCredentials,
    RemoveCredential,
)
from grigri.wire.models import FindModels


class Content(Params):
    auth_type: str
    attrs: dict[str, str] = field(default_factory=dict)

    def named(self, name: str) -> Credential:
        for key, value in self.attrs.items():
            # python-libjuju sends credentials.yaml as it is, and must not spoil what is stored.
            if names_a_file(key, value):
                raise Invalid(f"the {key} is a file's name", cure="send the file's content")
        return Credential(name, self.auth_type, self.attrs)


class Tagged(Params):
    tag: str
    credential: Content


class Credentials(Params):
    credentials: tuple[Tagged, ...] = ()


class Updates(Credentials):
    force: bool = False


class Revocation(Entity):
    force: bool = False  # Even so, one that a model uses is refused.


class Revocations(Params):
    credentials: tuple[Revocation, ...] = ()


class UserCloud(Params):
    user_tag: str
    cloud_tag: str


class UserClouds(Params):
    user_clouds: tuple[UserCloud, ...] = ()


class Named(Params):
    cloud_name: str
    credential_name: str


class Selection(Params):
    credentials: tuple[Named, ...] = ()  # none stands for all
    include_secrets: bool = False


@CLOUDS.method("UserCredentials")
async def list_tags(peer: Peer, params: UserClouds) -> Json:
    async def tags(it: UserCloud) -> Json:
        owner, cloud = untag("user", it.user_tag), untag("cloud", it.cloud_tag)
        held = await peer.call(ListCredentials(owner=owner))
        names = [each.credential.name for each in held if each.cloud == cloud]
        if EMPTY_CREDENTIAL.name not in names and await _needs_none(peer, cloud):
            names.append(EMPTY_CREDENTIAL.name)
        return {"result": [credential_tag(cloud, owner, name) for name in names]}

    return await results(params.user_clouds, tags)


@CLOUDS.method("Credential")
async def show_redacted(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        found = await _find(peer, *owned_credential(entity.tag, peer.user), show_secrets=True)
        shown = found.credential.without_secrets().attributes
        redacted = sorted(found.credential.attributes.keys() - shown)
        content = {"auth-type": found.credential.auth_type, "attrs": shown, "redacted": redacted}
        return {"result": content}

    return await results(params.entities, show)


@CLOUDS.method("CredentialContents")
async def show_contents(peer: Peer, params: Selection) -> Json:
    grants = {
        (model.cloud, model.credential, model.name): model.users[peer.user].access
        for model in await peer.call(FindModels())
        if model.credential_owner == peer.user and peer.user in model.users
    }

    def contents(held: CredentialInfo) -> Json:
        cloud, it = held.cloud, held.credential
        content = {"cloud": cloud, "name": it.name, "auth-type": it.auth_type, "valid": True}
        models = [
            {"model": name, "access": grants.get((cloud, it.name, name), "")}
            for name in held.models
        ]
        return {"result": {"content": content | {"attrs": it.attributes}, "models": models}}

    async def show(it: Named) -> Json:
        cloud, name = it.cloud_name, it.credential_name
        return contents(await _find(peer, cloud, name, show_secrets=params.include_secrets))

    if params.credentials:
        return await results(params.credentials, show)
    every = await peer.call(ListCredentials(params.include_secrets))
    return {"results": [contents(each) for each in every]}


@CLOUDS.method("AddCredentials")
async def add_credentials(peer: Peer, params: Credentials) -> Json:
    """As in Juju, it replaces one of the same name."""

    async def add(given: Tagged) -> None:
        cloud, owner, name = parse_credential_tag(given.tag)
        await peer.call(PutCredentials({cloud: (given.credential.named(name),)}, True, owner))

    return await results(params.credentials, add)


@CLOUDS.method("CheckCredentialsModels")
async def check_credentials(peer: Peer, params: Credentials) -> Json:
    return {"results": [await _check(peer, each, then_store=False) for each in params.credentials]}


@CLOUDS.method("UpdateCredentialsCheckModels")
async def update_credentials(peer: Peer, params: Updates) -> Json:
    given, force = params.credentials, params.force
    return {"results": [await _check(peer, each, then_store=True, force=force) for each in given]}


@CLOUDS.method("RevokeCredentialsCheckModels")
async def remove_credentials(peer: Peer, params: Revocations) -> Json:
    async def remove(entity: Entity) -> None:
        await peer.call(RemoveCredential(*owned_credential(entity.tag, peer.user)))

    return await results(params.credentials, remove)


async def _check(peer: Peer, given: Tagged, *, then_store: bool, force: bool = False) -> Json:
    """Its result has the tag and the models beside any error, as Juju's client reads them all."""
    result: Json = {"tag": given.tag}
    try:
        cloud, name = owned_credential(given.tag, peer.user)
        credential = given.credential.named(name)
        checks = await peer.call(CheckCredential(cloud, credential))
        result["models"] = [_model_result(check) for check in checks]
        if (unserved := [check.model for check in checks if check.fault]) and not force:
            raise Conflict(f"the credential does not serve the models {', '.join(unserved)}")
        if then_store:
            await peer.call(PutCredentials({cloud: (credential,)}, replace=True))
    except GrigriError as error:
        result["error"] = fault(error)
    return result


def _model_result(check: CredentialCheck) -> Json:
    errors = [{"error": fault(Conflict(check.fault))}] if check.fault else []
    return {"uuid": check.uuid, "name": check.model, "errors": errors}


async def _find(peer: Peer, cloud: str, name: str, *, show_secrets: bool) -> CredentialInfo:
    for held in await peer.call(ListCredentials(show_secrets)):
        if (held.cloud, held.credential.name) == (cloud, name):
            return held
    if name == EMPTY_CREDENTIAL.name and await _needs_none(peer, cloud):
        return CredentialInfo(cloud, EMPTY_CREDENTIAL, ())
    raise NotFound(f"credential {quoted(name)} for cloud {quoted(cloud)} not found")


async def _needs_none(peer: Peer, cloud: str) -> bool:
    return EMPTY_CREDENTIAL.auth_type in (await peer.call(ListAuthTypes())).get(cloud, ())
