"""The charms of a model, each an upload under a URL, and which uploads a user may use."""

import re

from grigri.domain.charm import CharmMeta, Origin
from grigri.domain.controller_config import size_in_bytes
from grigri.domain.errors import Invalid, NotFound, quoted
from grigri.operations.controller_settings import controller_config
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.blobs import is_in_use
from grigri.store.records.applications import Application, Resource
from grigri.store.records.charms import Blob, Charm, Upload
from grigri.store.records.rollouts import PastResource, PastRevision
from grigri.wire.applications import Deploy, Refresh
from grigri.wire.charms import AddCharm, CharmInfo, FindCharm, HasUpload, ListCharms, ReadUpload

UNUSED_SECONDS = 3600  # for which an upload is kept that nothing uses


def uploaded_charm(model: ModelScope, digest: str) -> CharmMeta:
    blob = usable_blob(model, digest)
    if not blob or not blob.complete or not blob.charm:
        raise NotFound("the charm has not been uploaded", cure="run the command again")
    return blob.charm


@route(access="write", writes=True)
def hold_charm(model: ModelScope, request: AddCharm) -> CharmInfo:
    meta = uploaded_charm(model, request.charm)
    if not re.fullmatch("[a-z0-9]{0,32}", request.series):
        raise Invalid(f"invalid series {quoted(request.series)}", cure="write it like jammy")
    charm = add_charm(model, request.charm, meta, request.origin, anew=True, series=request.series)
    return CharmInfo(charm.url, charm.digest, charm.revision, meta)


@route(access="read", writes=False)
def find_charm(model: ModelScope, request: FindCharm) -> CharmInfo:
    charm = model.get(Charm, request.url)
    if not charm or charm.url.startswith("remote:"):
        raise NotFound(f"charm {quoted(request.url)} not found", cure="add it to the model first")
    return CharmInfo(charm.url, charm.digest, charm.revision, charm.meta)


@route(access="read", writes=False)
def list_charms(model: ModelScope, request: ListCharms) -> list[str]:
    own = (each for each in model.find(Charm) if not each.url.startswith("remote:"))
    return sorted(each.url for each in own if not request.names or each.meta.name in request.names)


@route(access="write", writes=False)
def read_upload(model: ModelScope, request: ReadUpload) -> CharmMeta:
    return uploaded_charm(model, request.charm)


def charm_for(model: ModelScope, request: Deploy | Refresh, meta: CharmMeta) -> Charm:
    """The one whose URL the request gives, or else the one that it adds."""
    url, digest = request.url, request.charm
    if not url:
        return add_charm(model, digest, meta, request.origin, anew=isinstance(request, Refresh))
    if find_charm(model, FindCharm(url)).digest != digest:
        raise NotFound(f"charm {quoted(url)} has other content", cure="add it to the model again")
    return model.one(Charm, url)


def add_charm(
    model: ModelScope,
    digest: str,
    meta: CharmMeta,
    origin: Origin | None,
    *,
    anew: bool = False,
    series: str = "",
) -> Charm:
    """The model's charm with this content. A local one gets the next revision if new, or `anew`."""
    if origin:
        url = f"ch:{origin.arch}/{origin.name}-{origin.revision}"
        return model.put(Charm(url, digest, origin.revision, meta))
    known = [each for each in model.find(Charm, digest=digest) if each.url.startswith("local:")]
    if known and not anew:
        return known[0]
    revision = model.next_number(f"charm-{meta.name}", first=meta.revision or 0)
    name = f"{series}/{meta.name}" if series else meta.name
    return model.insert(Charm(f"local:{name}-{revision}", digest, revision, meta))


def delete_charm_if_unused(model: ModelScope, url: str) -> None:
    if not (model.exists(Application, charm=url) or model.exists(PastRevision, charm=url)):
        model.delete_where(Charm, url=url)


@route(access="read", writes=False)
def has_upload(model: ModelScope, request: HasUpload) -> bool:
    """Not one that pruning may soon delete, nor one that the limits would now refuse."""
    blob = usable_blob(model, request.digest)
    if not blob or not blob.complete or (request.is_charm and not blob.charm):
        return False
    setting = "max-charm-size" if request.is_charm else "max-resource-size"
    lasts = model.now - blob.uploaded < UNUSED_SECONDS / 2 or is_in_use(model, blob)
    return lasts and blob.size <= size_in_bytes(controller_config(model), setting)


def usable_blob(model: ModelScope, digest: str) -> Blob | None:
    """The file, if the caller has sent it, or the model has it already, or they are a superuser."""
    usable = (
        model.context.is_superuser
        or model.exists(Upload, digest=digest, user=model.context.user)
        or model.exists(Resource, digest=digest)
        or model.exists(PastResource, digest=digest)
        # A remote application borrows the digest of another model's charm.
        or any(
            not url.startswith("remote:")
            for url in model.pluck(Charm, lambda c: c.url, digest=digest)
        )
    )
    return model.get(Blob, digest) if usable else None
