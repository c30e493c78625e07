"""The replies that the Python client gives as dictionaries, rendered from the typed ones."""

from grigri.domain.documents import Json
from grigri.operations.applications.config import show_config
from grigri.operations.models.models import find_models
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.status.snapshot import read_snapshot
from grigri.wire.applications import ShowConfig
from grigri.wire.documents import GetConfig, ListModels, config_document, model_document
from grigri.wire.models import FindModels
from grigri.wire.snapshot import ReadSnapshot
from grigri.wire.status import Status
from grigri.wire.status_document import status_document


@route(access="read", writes=False)
def get_config(model: ModelScope, request: GetConfig) -> Json:
    return config_document(show_config(model, ShowConfig(request.application)))


@route(access="login", writes=False)
def list_models(scope: ControllerScope, _request: ListModels) -> list[Json]:
    return [model_document(model) for model in find_models(scope, FindModels())]


@route(access="read", writes=False)
def status(model: ModelScope, request: Status) -> Json:
    return status_document(read_snapshot(model, ReadSnapshot(request.selectors)))
