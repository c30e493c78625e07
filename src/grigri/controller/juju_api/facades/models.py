"""ModelManager: adding, listing, sharing and destroying models."""

from typing import Any, Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.model_documents import model_info, model_summary, user_model
from grigri.controller.juju_api.formats.tags import own_credential, untag
from grigri.controller.juju_api.params import Entities, Entity, Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Unsupported
from grigri.wire.access import GrantModel, RevokeModel
from grigri.wire.models import AddModel, DestroyModel, FindModels, ModelInfo, ShowModel
from grigri.wire.users import ShowUser

MODELS = Facade("ModelManager", (9, 10), "controller")


class NewModel(Params):
    name: str
    owner_tag: str = ""
    cloud_tag: str = ""
    region: str = ""
    credential: str = ""
    config: dict[str, Any] = field(default_factory=dict)


class Whose(Params):
    user_tag: str
    all: bool = False


class Destruction(Forcing, kw_only=True):
    model_tag: str
    destroy_storage: bool | None = None  # false releases it


class Destructions(Params):
    models: tuple[Destruction, ...] = ()


class AccessChange(Params):
    user_tag: str
    model_tag: str
    action: Literal["grant", "revoke"]
    access: str


class AccessChanges(Params):
    changes: tuple[AccessChange, ...] = ()


@MODELS.method("CreateModel")
async def create_model(peer: Peer, params: NewModel) -> Json:
    if params.owner_tag and untag("user", params.owner_tag) != peer.user:
        raise Unsupported("grigri does not add a model for another owner", cure="log in as them")
    place, credential = params.region, ""
    if params.cloud_tag:
        place = f"{untag('cloud', params.cloud_tag)}/{params.region}"
    if params.credential:
        _, credential = own_credential(params.credential, peer.user)
    added = await peer.call(AddModel(params.name, place, params.config, credential))
    return model_info(added.model)


@MODELS.method("ModelInfo")
async def show_models(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        return {"result": model_info(await peer.call(ShowModel(), untag("model", entity.tag)))}

    return await results(params.entities, show)


@MODELS.method("ListModels")
async def list_models(peer: Peer, params: Entity) -> Json:
    user = untag("user", params.tag)
    return {"user-models": [user_model(model, user) for model in await _models_of(peer, user)]}


@MODELS.method("ListModelSummaries")
async def list_summaries(peer: Peer, params: Whose) -> Json:
    user = untag("user", params.user_tag)
    models = await _models_of(peer, user, ungranted_too=params.all)
    return {"results": [{"result": model_summary(model, user)} for model in models]}


@MODELS.method("DestroyModels")
async def destroy_models(peer: Peer, params: Destructions) -> Json:
    async def destroy(it: Destruction) -> None:
        storage = it.destroy_storage is True, it.destroy_storage is False
        request = DestroyModel(it.force, *storage, it.no_wait)
        await peer.call(request, untag("model", it.model_tag))

    return await results(params.models, destroy)


@MODELS.method("ModifyModelAccess")
async def modify_access(peer: Peer, params: AccessChanges) -> Json:
    async def modify(change: AccessChange) -> None:
        kind = GrantModel if change.action == "grant" else RevokeModel
        request = kind(untag("user", change.user_tag), change.access)
        await peer.call(request, untag("model", change.model_tag))

    return await results(params.changes, modify)


async def _models_of(peer: Peer, user: str, *, ungranted_too: bool = False) -> list[ModelInfo]:
    """Only a superuser may ask about another user, or sees a model without a grant."""
    access = (await peer.call(ShowUser(user))).access
    sees_all = ungranted_too and access == "superuser"
    return [model for model in await peer.call(FindModels()) if sees_all or user in model.users]
