"""A charm's actions: which there are, and starting one on every unit named or on none."""

from grigri.domain.charm import Action, CharmMeta
from grigri.domain.errors import Invalid, NotFound, failing_to, quoted
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.tasks.action_parameters import checked_parameters
from grigri.operations.tasks.tasks import enqueue, receiving_unit, starting_tasks
from grigri.wire.tasks import FindDebugTarget, ListActions, OperationInfo, RunAction

_UNIT_HOOKS = """install start config-changed upgrade-charm update-status stop remove leader-elected
    leader-settings-changed secret-changed secret-expired secret-remove secret-rotate"""
_RELATION_EVENTS = ("created", "joined", "changed", "departed", "broken")


@route(access="read", writes=False)
def list_actions(model: ModelScope, request: ListActions) -> dict[str, Action]:
    return model.meta(model.application(request.application)).actions


@route(access="write", writes=True)
def run_action(model: ModelScope, request: RunAction) -> OperationInfo:
    with starting_tasks():
        units = [receiving_unit(model, name) for name in request.units]
        applications = {unit.application for unit in units}
        if len(applications) != 1:
            raise Invalid("all units must be of the same application")
        [application] = applications
        action = list_actions(model, ListActions(application)).get(request.action)
        if action is None:
            raise NotFound(
                f'action {quoted(request.action)} not defined on unit "{units[0].name}"',
                cure=f"run 'grigri actions {application}' to list them",
            )
    with failing_to(f"run {request.action}"):
        cure = f"see 'grigri show-action {application} {request.action}'"
        parameters = checked_parameters(action.schema, request.parameters, cure=cure)
    receivers = dict.fromkeys((unit.name, unit.machine, action.parallel) for unit in units)
    return enqueue(model, request.action, parameters, action.execution_group, receivers)


@route(access="admin", writes=False)
def find_debug_target(model: ModelScope, request: FindDebugTarget) -> str:
    unit = receiving_unit(model, request.unit)
    known = _hooks_and_actions(model.meta(model.application(unit.application)))
    if unknown := sorted(set(request.names) - known):
        raise NotFound(
            f'unit "{unit.name}" has no hook or action {quoted(unknown[0])}',
            cure=f"use one of {', '.join(sorted(known))}",
        )
    return unit.name


def _hooks_and_actions(meta: CharmMeta) -> set[str]:
    endpoints = (*meta.endpoints, "juju-info")
    return {
        *_UNIT_HOOKS.split(),
        *(f"{name}-relation-{event}" for name in endpoints for event in _RELATION_EVENTS),
        *(f"{name}-storage-{end}" for name in meta.storage for end in ("attached", "detaching")),
        *meta.actions,
    }
