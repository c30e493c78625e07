"""Describing and destroying the controller."""

from grigri import JUJU_VERSION
from grigri.domain.errors import Conflict
from grigri.operations.models import CONTROLLER_MODEL
from grigri.operations.removal import retire_model
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.controller import Site
from grigri.store.records.models import Model
from grigri.wire.models import ControllerInfo, DestroyController, DestroyModel, ShowController
from grigri.wire.requests import Outcome


def show_controller(scope: ControllerScope, _request: ShowController) -> ControllerInfo:
    controller = scope.controller
    cloud = scope.one(Site, controller.site).spec
    return ControllerInfo(
        controller.name, controller.uuid, cloud.name, cloud.region, JUJU_VERSION, scope.context.pid
    )


def destroy_controller(scope: ControllerScope, request: DestroyController) -> Outcome:
    records = sorted(scope.find(Model), key=lambda record: record.uuid)
    hosted = sorted(r.name for r in records if r.name != CONTROLLER_MODEL and r.life == "alive")
    if hosted and not request.destroy_all_models:
        raise Conflict(
            f"cannot destroy the controller: it has live models: {', '.join(hosted)}",
            cure="add --destroy-all-models",
        )
    for record in records:
        _retire(scope.model(record.uuid), request)
    return Outcome()


def destroy_model(model: ModelScope, request: DestroyModel) -> Outcome:
    if model.record.name == CONTROLLER_MODEL:
        raise Conflict(
            '"controller" is the controller\'s own model', cure="use 'grigri destroy-controller'"
        )
    _retire(model, request)
    return model.outcome()


def _retire(model: ModelScope, request: DestroyModel | DestroyController) -> None:
    retire_model(
        model,
        force=request.force,
        destroy_storage=request.destroy_storage,
        release_storage=request.release_storage,
    )
