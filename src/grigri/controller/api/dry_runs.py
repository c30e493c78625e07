"""A dry run: a request's own operation, behind its own guards, in a transaction that never commits.

So nothing is stored or announced, and a provider is asked only what `CloudRules` can answer.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

from grigri.controller.auth.authentication import AgentCaller, Caller
from grigri.controller.auth.authorization import authorized_scope, check_caller_kind
from grigri.controller.engine import Engine
from grigri.operations.dry_run.planning import dry_run
from grigri.operations.route import Route
from grigri.operations.scope import Context
from grigri.store.session import Session
from grigri.wire.plans import Plan
from grigri.wire.requests import Request


@dataclass
class _RollBack(Exception):
    """The only way out of the transaction is one that rolls it back."""

    plan: Plan


def plan(engine: Engine, route: Route, caller: Caller, model: str, request: Request[Any]) -> Plan:
    check_caller_kind(caller, route.access)
    assert not isinstance(caller, AgentCaller), "no agent's request is planned"

    def work(session: Session, context: Context) -> NoReturn:
        scope = authorized_scope(session, context, route, caller, model)
        raise _RollBack(dry_run(scope, lambda: route.operation(scope, request)))

    try:
        engine.run(work, user=caller.name, writes=True)
    except _RollBack as rolled_back:
        return rolled_back.plan
