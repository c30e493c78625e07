"""From a checked request to its reply, whatever protocol carried it."""

from typing import Any

from grigri.controller.answers import once
from grigri.controller.authentication import AgentCaller, Caller, authorize
from grigri.controller.engine import Call, Engine
from grigri.controller.routes.route import Route
from grigri.operations.leadership import heartbeat
from grigri.operations.scope import AgentScope, Context, ControllerScope
from grigri.store.records.machines import Heartbeat
from grigri.store.transaction import Session
from grigri.wire.agent import Enrol
from grigri.wire.requests import ModelRequest, Request

# With a poll at least every 25 s, this keeps a lease of 60 s well alive at few writes.
_HEARTBEAT_EVERY = 10.0


def perform(
    engine: Engine, route: Route, caller: Caller, model: str, request: Request[Any], key: str = ""
) -> object:
    """Run the request's operation. `model` is how a user named it; an agent has only its own."""
    authorize(caller, route.access, repeats_enrolment=isinstance(request, Enrol))

    def work(session: Session, context: Context) -> object:
        if isinstance(caller, AgentCaller):
            return route.operation(
                AgentScope(session, caller.model, caller.machine, context), request
            )
        scope = ControllerScope(session, context)
        if isinstance(request, ModelRequest):
            return route.operation(scope.model(scope.model_uuid(model)), request)
        return route.operation(scope, request)

    user = "" if isinstance(caller, AgentCaller) else caller.name
    if route.in_transaction:
        guarded = once(key, work) if key and user and route.writes else work
        return engine.run(guarded, user=user, writes=route.writes)
    if isinstance(caller, AgentCaller):
        return route.operation(Call(engine, user, caller.model, caller.machine), request)
    if isinstance(request, ModelRequest):
        model = engine.model_uuid(model, user)
    return route.operation(Call(engine, user, model), request)


def note_heartbeat(engine: Engine, caller: AgentCaller) -> None:
    def is_due(session: Session, context: Context) -> bool:
        model = AgentScope(session, caller.model, caller.machine, context)
        beat = model.get(Heartbeat, caller.machine)
        return beat is None or beat.time < model.now - _HEARTBEAT_EVERY

    def beat(session: Session, context: Context) -> None:
        heartbeat(AgentScope(session, caller.model, caller.machine, context))

    if engine.run(is_due, user="", writes=False):
        engine.run(beat, user="", writes=True)
