"""Describing and destroying the controller, and recording the machine that it runs on."""

from grigri import JUJU_VERSION, VERSION
from grigri.domain.bases import parse_base
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, GrigriError
from grigri.hosting.subcommands import BootstrapMachine
from grigri.operations.machines.launches import record_instance
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.removal.removal import force_deadline, mark_model_dying
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.snapshots.steps import yield_to_destruction
from grigri.operations.status_history import next_status
from grigri.operations.storage.views import known_volumes
from grigri.store.migrations import HEAD
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.wire.backups import Release, ShowRelease
from grigri.wire.models import ControllerInfo, DestroyController, DestroyModel, ShowController
from grigri.wire.requests import Outcome


@route(access="login", writes=False)
def show_controller(scope: ControllerScope, _request: ShowController) -> ControllerInfo:
    controller = scope.controller
    cloud = scope.one(CloudBinding, controller.site).spec
    return ControllerInfo(
        controller.name, controller.uuid, cloud.name, cloud.region, JUJU_VERSION, scope.context.pid
    )


def adopt_machine(model: ModelScope, own: BootstrapMachine) -> Machine:
    """Its instance was launched by a client, before there was a store."""
    name = str(model.next_number("machine"))
    status = next_status(model, name, "juju-machine", None, "pending", "launched by bootstrap")
    machine = Machine(
        id=name,
        parent=None,
        base=parse_base(own.base),
        constraints=parse_constraints(own.constraints),
        directive=own.directive,
        site=model.record.site,
        status=status,
        instance_status=status,
        token=own.token,
        zone=own.hardware.get("availability-zone", ""),
        runs_controller=True,
    )
    model.schedule("provision", name)
    running = ("running", "Running")
    return record_instance(
        model, model.insert(machine), own.instance_id, own.addresses, own.hardware, running
    )


@route(access="superuser", writes=True, command_set="destroy-model", dry_run=True)
def destroy_controller(scope: ControllerScope, request: DestroyController) -> Outcome:
    records = sorted(scope.find(Model), key=lambda record: record.uuid)
    hosted = sorted(r.name for r in records if r.name != CONTROLLER_MODEL and r.life == "alive")
    if hosted and not request.destroy_all_models:
        raise Conflict(
            f"cannot destroy the controller: it has live models: {', '.join(hosted)}",
            cure="add --destroy-all-models to destroy them with their machines and data",
        )
    if not request.destroy_storage and any(record.restored for record in records):
        _check_no_forgotten_volumes(scope, force=request.force)
    notes: list[str] = []
    for model in (scope.model(record.uuid) for record in records):
        _mark_dying(model, request)
        notes += model.outcome().notes
    return Outcome(tuple(notes))


@route(access="admin", writes=True, command_set="destroy-model")
def destroy_model(model: ModelScope, request: DestroyModel) -> Outcome:
    if model.record.name == CONTROLLER_MODEL:
        raise Conflict(
            '"controller" is the controller\'s own model',
            cure="'grigri destroy-controller' destroys it, with every model and its data",
        )
    _mark_dying(model, request, request.timeout)
    return model.outcome()


def _check_no_forgotten_volumes(scope: ControllerScope, *, force: bool) -> None:
    """The controller's end takes along every volume that it still has in a cloud."""
    held: set[str] = set()
    for binding in scope.find(CloudBinding):
        try:
            held |= set(scope.context.volumes(binding.spec))
        except GrigriError:
            if not force:
                raise
    if forgotten := sorted(held - known_volumes(scope)):
        raise Conflict(
            "cannot destroy the controller: it has volumes that were added after the backup that "
            f"it was restored from: {', '.join(forgotten)}",
            cure="restore a later backup, or copy their data and add --destroy-storage",
        )


def _mark_dying(
    model: ModelScope, request: DestroyModel | DestroyController, timeout: float | None = None
) -> None:
    yield_to_destruction(model, force=request.force)
    force_at = force_deadline(model, request.force, request.no_wait)
    if force_at is not None and timeout is not None:
        force_at = min(force_at, model.now + timeout)
    mark_model_dying(
        model,
        force_at,
        destroy_storage=request.destroy_storage,
        release_storage=request.release_storage,
    )


@route(access="superuser", writes=False)
def show_release(_scope: ControllerScope, _request: ShowRelease) -> Release:
    return Release(VERSION, HEAD)
