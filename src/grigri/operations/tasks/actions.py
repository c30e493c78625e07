"""A charm's actions: which there are, and starting one on every unit named or on none."""

from grigri.domain.charm import Action
from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.operations.applications.revisions import meta_of_unit
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.tasks.action_parameters import checked_parameters
from grigri.operations.tasks.hooks import hook_names
from grigri.operations.tasks.tasks import enqueue, receiving_unit, starting_tasks
from grigri.store.records.applications import Unit
from grigri.wire.tasks import FindDebugTarget, ListActions, OperationInfo, RunAction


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
        # During a rollout, its units run two revisions.
        one_of_each = {unit.held_at: unit for unit in reversed(units)}
        actions = [_action_of(model, unit, request) for unit in one_of_each.values()]
    with failing_to(f"run {request.action}"):
        cure = f"see 'grigri show-action {application} {request.action}'"
        parameters, *others = (
            checked_parameters(each.schema, request.parameters, cure=cure) for each in actions
        )
        if any(each != parameters for each in others):
            raise Conflict(
                "the units run two revisions, whose defaults for it differ",
                cure="give every parameter, or run it on the units of one revision",
            )
    action = min(actions, key=lambda each: each.parallel)
    receivers = dict.fromkeys((unit.name, unit.machine, action.parallel) for unit in units)
    return enqueue(model, request.action, parameters, action.execution_group, receivers)


def _action_of(model: ModelScope, unit: Unit, request: RunAction) -> Action:
    if action := meta_of_unit(model, unit).actions.get(request.action):
        return action
    raise NotFound(
        f'action {quoted(request.action)} not defined on unit "{unit.name}"',
        cure=f"run 'grigri actions {unit.application}' to list them",
    )


@route(access="admin", writes=False)
def find_debug_target(model: ModelScope, request: FindDebugTarget) -> str:
    unit = receiving_unit(model, request.unit)
    meta = meta_of_unit(model, unit)
    known = {*hook_names(meta), *meta.actions}
    if unknown := sorted(set(request.names) - known):
        raise NotFound(
            f'unit "{unit.name}" has no hook or action {quoted(unknown[0])}',
            cure=f"use one of {', '.join(sorted(known))}",
        )
    return unit.name
