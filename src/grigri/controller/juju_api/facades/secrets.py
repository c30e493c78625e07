"""Secrets: a user's own, and the list of all. Values are in base64 on both sides."""

from collections.abc import Callable
from functools import partial

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json, without_blanks
from grigri.domain.errors import Invalid
from grigri.domain.secrets import owner_tag, secret_uri
from grigri.domain.times import known_times
from grigri.wire import secrets as wire
from grigri.wire.requests import Outcome, Request

SECRETS = Facade("Secrets", (1, 2))


class Content(Params):
    data: dict[str, str] = field(default_factory=dict)


class Creation(Params):
    label: str = ""
    description: str = ""
    content: Content = field(default_factory=Content)


class Creations(Params):
    args: tuple[Creation, ...] = ()


class Update(Creation):
    """What is empty stays as it is: python-libjuju sends "" for what it was not given."""

    uri: str = ""
    existing_label: str = ""
    auto_prune: bool | None = None


class Updates(Params):
    args: tuple[Update, ...] = ()


class Named(Params):
    uri: str = ""
    label: str = ""


class Removal(Named):
    revisions: tuple[int, ...] = ()


class Removals(Params):
    args: tuple[Removal, ...] = ()


class Granting(Params):
    uri: str | None = None  # Go always sends it, and python-libjuju never.
    label: str = ""
    applications: tuple[str, ...] = ()


class Filter(Named):
    owner_tag: str | None = None
    revision: int | None = None


class Listing(Params):
    filter: Filter = field(default_factory=Filter)
    show_secrets: bool = False


@SECRETS.method("CreateSecrets")
async def create(peer: Peer, params: Creations) -> Json:
    async def add(each: Creation) -> Json:
        request = wire.AddSecret(each.label or None, each.content.data, each.description)
        return {"result": await peer.call(request)}

    return await results(params.args, add)


@SECRETS.method("UpdateSecrets")
async def update(peer: Peer, params: Updates) -> Json:
    async def change(each: Update) -> None:
        secret, content = _reference(each.uri, each.existing_label), each.content.data or None
        name, description = each.label or None, each.description or None
        await peer.call(wire.UpdateSecret(secret, content, name, description, each.auto_prune))

    return await results(params.args, change)


@SECRETS.method("RemoveSecrets")
async def remove(peer: Peer, params: Removals) -> Json:
    async def remove_one(each: Removal) -> None:
        await peer.call(wire.RemoveSecret(_reference(each.uri, each.label), each.revisions))

    return await results(params.args, remove_one)


@SECRETS.method("GrantSecret")
async def grant(peer: Peer, params: Granting) -> Json:
    return await _share(peer, params, wire.GrantSecret)


@SECRETS.method("RevokeSecret")
async def revoke(peer: Peer, params: Granting) -> Json:
    return await _share(peer, params, partial(wire.RevokeSecret, missing_ok=True))


@SECRETS.method("ListSecrets")
async def list_secrets(peer: Peer, params: Listing) -> Json:
    wanted, listed = params.filter, []
    for secret in await peer.call(wire.ListSecrets(wanted.owner_tag, revisions=True)):
        is_named = not wanted.uri or wanted.uri.endswith(secret.info.id)
        if is_named and wanted.label in ("", secret.info.label):
            entry = _listed(secret, wanted.revision)
            if params.show_secrets:
                revealed = await peer.call(wire.RevealSecret(secret.info.id, wanted.revision))
                entry["latest-revision-checksum"] = revealed.checksum
                entry["value"] = {"data": revealed.content}
            listed.append(entry)
    return {"results": listed}


async def _share(
    peer: Peer, params: Granting, kind: Callable[[str, tuple[str, ...]], Request[Outcome]]
) -> Json:
    """Go insists on a result for each application, and python-libjuju on one for them all."""

    async def share(each: Granting) -> None:
        await peer.call(kind(_reference(each.uri or "", each.label), each.applications))

    outcome = (await results([params], share))["results"]
    return {"results": outcome if params.uri is None else outcome * len(params.applications)}


def _reference(uri: str, label: str) -> str:
    if bool(uri) == bool(label):
        raise Invalid("name the secret by either its URI or its label")
    return uri or label


def _listed(secret: wire.SecretDetails, revision: int | None) -> Json:
    info = secret.info
    texts = {"label": info.label, "description": info.description, "rotate-policy": info.rotation}
    return without_blanks(texts) | {
        "uri": secret_uri(info.id),
        "version": 1,
        "owner-tag": owner_tag(info.owner, secret.model_uuid),
        "latest-revision": info.revision,
        **known_times({"next-rotate-time": info.rotates, "latest-expire-time": info.expires}),
        **known_times({"create-time": secret.created, "update-time": secret.updated}),
        "revisions": [
            _revision(each) for each in secret.revisions if revision in (None, each.number)
        ],
        "access": [grant.tags(secret.model_uuid, "-tag") for grant in info.grants],
        "value": None,
    }


def _revision(revision: wire.RevisionInfo) -> Json:
    made, expires = revision.created, revision.expires
    times = known_times({"create-time": made, "update-time": made, "expire-time": expires})
    return {"revision": revision.number, "backend-name": "internal", **times}
