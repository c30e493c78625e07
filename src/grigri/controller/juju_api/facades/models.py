"""ModelManager: adding, listing, sharing and destroying models."""

from typing import Any, Literal

from msgspec import field

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.facades.controller import CONTROLLER
from grigri.controller.juju_api.faults import results
from grigri.controller.juju_api.formats.model_documents import (
    model_info,
    model_status,
    model_summary,
    user_model,
)
from grigri.controller.juju_api.formats.tags import owned_credential, untag
from grigri.controller.juju_api.params import Entities, Entity, Forcing, Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.domain.errors import Invalid, quoted
from grigri.wire.access import GrantModel, RevokeModel
from grigri.wire.models import (
    AddModel,
    DestroyModel,
    FindModels,
    ModelInfo,
    SetModelCredential,
    ShowModel,
)
from grigri.wire.snapshot import ReadSnapshot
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
    timeout: float | None = None  # in nanoseconds; as in Juju, it counts only with force


class Destructions(Params):
    models: tuple[Destruction, ...] = ()


class CredentialChange(Params):
    model_tag: str
    credential_tag: str


class CredentialChanges(Params):
    model_credentials: tuple[CredentialChange, ...] = ()


class AccessChange(Params):
    user_tag: str
    model_tag: str
    action: Literal["grant", "revoke"]
    access: str


class AccessChanges(Params):
    changes: tuple[AccessChange, ...] = ()


@MODELS.method("CreateModel")
async def create_model(peer: Peer, params: NewModel) -> Json:
    owner = untag("user", params.owner_tag) if params.owner_tag else peer.user
    cloud, credential = params.cloud_tag and untag("cloud", params.cloud_tag), ""
    if params.credential:
        its_cloud, credential = owned_credential(params.credential, owner)
        if its_cloud != (cloud := cloud or its_cloud):
            raise Invalid(f"credential {quoted(credential)} is not for cloud {quoted(cloud)}")
    place = f"{cloud}/{params.region}" if cloud else params.region
    added = await peer.call(AddModel(params.name, place, params.config, credential, owner=owner))
    return model_info(added.model)


@MODELS.method("ModelInfo")
async def show_models(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        return {"result": model_info(await peer.call(ShowModel(), untag("model", entity.tag)))}

    return await results(params.entities, show)


@MODELS.method("ModelStatus")
@CONTROLLER.method("ModelStatus")
async def show_status(peer: Peer, params: Entities) -> Json:
    async def show(entity: Entity) -> Json:
        return model_status(await peer.call(ReadSnapshot(), untag("model", entity.tag)))

    return {"models": (await results(params.entities, show))["results"]}


@MODELS.method("ChangeModelCredential")
async def change_credentials(peer: Peer, params: CredentialChanges) -> Json:
    async def change(it: CredentialChange) -> None:
        request = SetModelCredential(*owned_credential(it.credential_tag, peer.user))
        await peer.call(request, untag("model", it.model_tag))

    return await results(params.model_credentials, change)


@MODELS.method("ListModels")
async def list_models(peer: Peer, params: Entity) -> Json:
    user = untag("user", params.tag)
    models = await _models_of(peer, user, ungranted_too=True)
    return {"user-models": [user_model(model, user) for model in models]}


@MODELS.method("ListModelSummaries")
async def list_summaries(peer: Peer, params: Whose) -> Json:
    user = untag("user", params.user_tag)
    models = await _models_of(peer, user, ungranted_too=params.all)
    return {"results": [{"result": model_summary(model, user)} for model in models]}


@MODELS.method("DestroyModels")
async def destroy_models(peer: Peer, params: Destructions) -> Json:
    async def destroy(it: Destruction) -> None:
        storage = it.destroy_storage is True, it.destroy_storage is False
        request = DestroyModel(it.force, *storage, it.no_wait, it.timeout and it.timeout / 1e9)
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
