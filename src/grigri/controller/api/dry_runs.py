"""A dry run: a request's own operation, behind its own guards, in a transaction that never commits.

So nothing is stored or announced, and a provider is asked only what `CloudRules` can answer.
SQLite has one writer for all models, so there a large dry run starts again on a copy of the store.
"""

from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from grigri.controller.auth.authentication import AgentCaller, Caller
from grigri.controller.auth.authorization import authorized_scope, check_caller_kind
from grigri.controller.engine import Engine
from grigri.operations.dry_run.planning import dry_run
from grigri.operations.route import Route
from grigri.operations.scope import Context
from grigri.store.scratch import ScratchCopy
from grigri.store.session import OverBudget, Session
from grigri.wire.plans import Plan
from grigri.wire.requests import Request

MAX_STATEMENTS_IN_PLACE = 1000


@dataclass
class _RollBack(Exception):
    """The only way out of the transaction is one that rolls it back."""

    plan: Plan


def plan(engine: Engine, route: Route, caller: Caller, model: str, request: Request[Any]) -> Plan:
    check_caller_kind(caller, route.access)
    assert not isinstance(caller, AgentCaller), "no agent's request is planned"

    def work(budget: int | None, session: Session, context: Context) -> NoReturn:
        session.budget = budget
        scope = authorized_scope(session, context, route, caller, model)
        raise _RollBack(dry_run(scope, lambda: route.operation(scope, request)))

    try:
        with suppress(OverBudget):
            budget = None if engine.database.is_shared else MAX_STATEMENTS_IN_PLACE
            engine.run(partial(work, budget), user=caller.name, writes=True)
        with closing(ScratchCopy(engine.database)) as copy:
            engine.run(partial(work, None), user=caller.name, writes=True, copy=copy)
    except _RollBack as rolled_back:
        return rolled_back.plan
