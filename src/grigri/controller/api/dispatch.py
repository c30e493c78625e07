"""Dispatch: authorizes a request, runs its operation, and writes the audit log and history."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import Any

from grigri.controller.api.idempotency import idempotent
from grigri.controller.auth.authentication import AgentCaller, Caller, UserCaller, bad_credentials
from grigri.controller.auth.authorization import authorized_scope, check_caller_kind
from grigri.controller.engine import Call, Engine, Work
from grigri.domain.errors import Denied, GrigriError
from grigri.operations.access.audit_log import record_request
from grigri.operations.change_history.recording import recording
from grigri.operations.route import Route
from grigri.operations.scope import AgentScope, Context, ControllerScope, ModelScope
from grigri.store.records.models import Model
from grigri.store.session import Session
from grigri.wire.agent import Enrol
from grigri.wire.model_snapshots import SnapshotChange
from grigri.wire.requests import Request
from grigri.wire.users import Register


def perform(
    engine: Engine, route: Route, caller: Caller, model: str, request: Request[Any], key: str = ""
) -> object:
    """Run the request's operation. `model` is how a user named it; an agent has only its own."""
    check_caller_kind(caller, route.access, repeats_enrolment=isinstance(request, Enrol))
    if isinstance(caller, AgentCaller):
        return _perform_for_agent(engine, route, caller, request)

    def work(session: Session, context: Context) -> object:
        scope = authorized_scope(session, context, route, caller, model)
        if route.in_transaction:
            with recording(scope, request.route()) if route.writes else nullcontext():
                reply = route.operation(scope, request)
        else:  # Its operation comes after the entry that says it was asked for.
            uuid = scope.record.uuid if isinstance(scope, ModelScope) else ""
            reply = Call(engine, caller.name, uuid)
        if route.writes:
            # Who registers has just shown that they are the user in the request.
            user = request.user if isinstance(request, Register) else caller.name
            record_request(scope, user, _model_name(scope, reply), request)
        return reply

    is_guarded = key and route.writes and route.in_transaction
    guarded = idempotent(key, (request.route(), model, request), work) if is_guarded else work
    reply = engine.run(guarded, user=caller.name, writes=route.writes)
    return reply if route.in_transaction else route.operation(reply, request)


def audit_refusal(
    engine: Engine, caller: UserCaller, model: str, request: Request[Any], refusal: Denied
) -> None:
    """Tell the audit log, in a transaction of its own: the request's has been rolled back."""

    def work(session: Session, context: Context) -> None:
        scope, name = ControllerScope(session, context), ""
        if model:
            record = scope.one(Model, scope.model_uuid(model))
            name = f"{record.owner}/{record.name}"
        record_request(scope, caller.name, name, request, refusal.cause)

    with suppress(GrigriError):
        engine.run(work, user=caller.name, writes=True)


def agent_work(caller: AgentCaller, operation: Callable[[AgentScope], object]) -> Work:
    """Its credential is checked here, so one that is remembered stops working at once."""

    def work(session: Session, context: Context) -> object:
        model = AgentScope(session, caller.model, caller.machine, context)
        if caller.proof and caller.proof != model.caller.password_hash:
            raise bad_credentials()
        return operation(model)

    return work


def agent_request(route: Route, caller: AgentCaller, request: Request[Any]) -> Work:
    """For a route whose operation runs in a transaction, be it the request's own or a batch's."""
    return agent_work(caller, lambda model: route.operation(model, request))


def _perform_for_agent(
    engine: Engine, route: Route, caller: AgentCaller, request: Request[Any]
) -> object:
    if route.in_transaction:
        return engine.run(agent_request(route, caller, request), user="", writes=route.writes)
    engine.run(agent_work(caller, lambda _model: None), user="", writes=False)
    return route.operation(Call(engine, "", caller.model, caller.machine), request)


def _model_name(scope: ControllerScope | ModelScope, reply: object) -> str:
    if isinstance(reply, SnapshotChange):  # Its request is the controller's.
        return reply.model
    return f"{scope.record.owner}/{scope.record.name}" if isinstance(scope, ModelScope) else ""
