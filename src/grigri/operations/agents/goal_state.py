"""`goal-state`: the units and relations that an application is meant to have."""

import time
from collections.abc import Iterable

from grigri.domain.status import CharmStatus
from grigri.operations.derived_status import relation_status
from grigri.operations.route import route
from grigri.operations.scope import AgentScope
from grigri.store.records.applications import Application, Unit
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
            goals |= _unit_goals(_related_units(model, unit, side.remote))
    units = _unit_goals(model.find(Unit, application=unit.application))
    return GoalState(units, relations)


def _related_units(model: AgentScope, unit: Unit, application: str) -> list[Unit]:
    """Of a subordinate application, only the one that shares the unit's principal."""
    if model.meta(model.one(Application, application)).subordinate:
        return model.find(Unit, application=application, principal=unit.principal or unit.name)
    return model.find(Unit, application=application)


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
