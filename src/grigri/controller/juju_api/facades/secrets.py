"""Secrets: a user's own, and the list of all. Values are in base64 on both sides."""

from collections.abc import Callable
from functools import partial

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.errors import Invalid
from grigri.domain.secrets import holder_tag, secret_uri
from grigri.wire import secrets as wire
from grigri.wire.requests import Document, Outcome, Request

SECRETS = Facade("Secrets", (1, 2))

_KEYS = {
    "revision": "latest-revision",
    "checksum": "latest-revision-checksum",
    "name": "label",
    "label": "label",
    "description": "description",
    "rotation": "rotate-policy",
    "rotates": "next-rotate-time",
    "expires": "latest-expire-time",
    "created": "create-time",
    "updated": "update-time",
}
_REVISION_KEYS = {
    "revision": "revision",
    "backend": "backend-name",
    "created": "create-time",
    "updated": "update-time",
    "expires": "expire-time",
}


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


class Granting(Named):
    applications: tuple[str, ...] = ()


class Filter(Named):
    owner_tag: str | None = None
    revision: int | None = None


class Listing(Params):
    filter: Filter = field(default_factory=Filter)
    show_secrets: bool = False


@SECRETS.method("CreateSecrets")
async def create(peer: Peer, params: Creations) -> Document:
    async def add(each: Creation) -> Document:
        request = wire.AddSecret(each.label, each.content.data, each.description)
        return {"result": await peer.call(request)}

    return await results(params.args, add)


@SECRETS.method("UpdateSecrets")
async def update(peer: Peer, params: Updates) -> Document:
    async def change(each: Update) -> None:
        secret, content = _reference(each.uri, each.existing_label), each.content.data or None
        name, description = each.label or None, each.description or None
        await peer.call(wire.UpdateSecret(secret, content, name, description, each.auto_prune))

    return await results(params.args, change)


@SECRETS.method("RemoveSecrets")
async def remove(peer: Peer, params: Removals) -> Document:
    async def remove_one(each: Removal) -> None:
        for revision in each.revisions or (None,):
            await peer.call(wire.RemoveSecret(_reference(each.uri, each.label), revision))

    return await results(params.args, remove_one)


@SECRETS.method("GrantSecret")
async def grant(peer: Peer, params: Granting) -> Document:
    return await _share(peer, params, wire.GrantSecret)


@SECRETS.method("RevokeSecret")
async def revoke(peer: Peer, params: Granting) -> Document:
    return await _share(peer, params, partial(wire.RevokeSecret, missing_ok=True))


@SECRETS.method("ListSecrets")
async def list_secrets(peer: Peer, params: Listing) -> Document:
    wanted, listed = params.filter, []
    found = await peer.call(wire.ListSecrets(wanted.owner_tag))
    for name, brief in found.items():
        is_named = not wanted.uri or wanted.uri.endswith(name)
        if is_named and wanted.label in ("", brief.get("name"), brief.get("label")):
            secret = (await peer.call(wire.ShowSecret(name, revisions=True)))[name]
            if params.show_secrets:
                request = wire.RevealSecret(name, wanted.revision, base64=True)
                secret |= (await peer.call(request))[name]
            listed.append(_listed(name, secret, peer.model))
    return {"results": listed}


async def _share(
    peer: Peer, params: Granting, kind: Callable[[str, tuple[str, ...]], Request[Outcome]]
) -> Document:
    """One result for all the applications, which is what python-libjuju insists on."""

    async def share(each: Granting) -> None:
        await peer.call(kind(_reference(each.uri, each.label), each.applications))

    return await results([params], share)


def _reference(uri: str, label: str) -> str:
    if bool(uri) == bool(label):
        raise Invalid("name the secret by either its URI or its label")
    return uri or label


def _listed(name: str, secret: Document, model: str) -> Document:
    is_users = "name" in secret
    return _renamed(secret, _KEYS) | {
        "uri": secret_uri(name),
        "version": 1,
        "owner-tag": f"model-{model}" if is_users else holder_tag(secret["owner"]),
        "revisions": [_renamed(each, _REVISION_KEYS) for each in secret["revisions"]],
        "access": [
            {"target-tag": each["target"], "scope-tag": each["scope"], "role": each["role"]}
            for each in secret.get("access", ())
        ],
        "value": {"data": secret["content"]["Data"]} if "content" in secret else None,
    }


def _renamed(document: Document, keys: dict[str, str]) -> Document:
    return {new: document[old] for old, new in keys.items() if old in document}
