"""`goal-state`: the units and relations that an application is meant to have."""

import time
from collections.abc import Iterable

from grigri.domain.status import CharmStatus
from grigri.operations.derived_status import relation_status
from grigri.operations.route import route
from grigri.operations.scope import AgentScope
from grigri.store.records.applications import Unit
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation, Side
from grigri.wire.hooks import GetGoalState, Goal, GoalState


@route(access="agent", writes=False)
def get_goal_state(model: AgentScope, request: GetGoalState) -> GoalState:
    unit = model.own_unit(request.unit)
    relations: dict[str, dict[str, Goal]] = {}
    for side in model.find(Side, application=unit.application):
        if side.endpoint.role != "peer":
            relation = model.one(Relation, side.relation)
            state = relation_status(model, relation).state
            saas = model.get(Saas, side.remote)
            if relation.mirrored and not saas:
                continue  # As in Juju, an offer's consumer is left out: it has no URL.
            goals = relations.setdefault(side.endpoint.name, {})
            goals[saas.url if saas else side.remote] = _goal(state, relation.since)
            for principal in (None, unit.principal or unit.name):
                goals |= _unit_goals(model.find(Unit, application=side.remote, principal=principal))
    units = _unit_goals(model.find(Unit, application=unit.application))
    return GoalState(units, relations)


def _unit_goals(units: Iterable[Unit]) -> dict[str, Goal]:
    goals = {}
    for unit in units:
        status = unit.workload or CharmStatus(
            "unknown" if unit.started else "waiting", "", unit.agent.since
        )
        state = "dying" if unit.life == "dying" else "error" if unit.failure else status.state
        goals[unit.name] = _goal(state, status.since)
    return goals


def _goal(state: str, since: float) -> Goal:
    return Goal(state, time.strftime("%Y-%m-%d %H:%M:%SZ", time.gmtime(since)))
