"""SecretBackends. grigri has only the internal one."""

from grigri.controller.juju_api.facade import Facade
from grigri.controller.juju_api.formats.model_documents import INTERNAL_BACKEND, internal_backend
from grigri.controller.juju_api.params import Params
from grigri.controller.juju_api.peer import Peer
from grigri.domain.documents import Json
from grigri.wire.models import FindModels, ShowController

SECRET_BACKENDS = Facade("SecretBackends", (1,), "controller")


class Selection(Params):
    names: tuple[str, ...] = ()  # none stands for all
    reveal: bool = False  # The internal one has no settings to hide.


@SECRET_BACKENDS.method("ListSecretBackends")
async def list_backends(peer: Peer, params: Selection) -> Json:
    """It counts the secrets of the models that the peer may read."""
    controller, models = await peer.call(ShowController()), await peer.call(FindModels())
    backend = internal_backend(controller.uuid, sum(model.secret_count for model in models))
    return {"results": [backend] if not params.names or INTERNAL_BACKEND in params.names else []}
