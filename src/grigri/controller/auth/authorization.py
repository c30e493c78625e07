"""Authorization: whether a caller may use a route.

What a user may do is read in the transaction that does it. That costs one query, and none on
the owner's socket: a model's grants and disabled commands come with its own record.
"""

from dataclasses import replace

from grigri.controller.auth.authentication import (
    AgentCaller,
    Anonymous,
    Caller,
    UserCaller,
    bad_credentials,
)
from grigri.controller.engine import Engine
from grigri.domain.access import ADMIN, MODEL_ACCESS
from grigri.domain.errors import Denied, Unauthenticated
from grigri.operations.access.logins import require_active
from grigri.operations.models.disabled_commands import require_enabled
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.route import Access, Route
from grigri.operations.scope import Context, ControllerScope, ModelScope, lacks_access
from grigri.operations.snapshots.freezing import require_thawed
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.session import Session
from grigri.store.transaction import Transaction
from grigri.wire.requests import ModelRequest


def check_caller_kind(caller: Caller, access: Access, *, repeats_enrolment: bool = False) -> None:
    """All that can be told without the store: whether the route is for callers of this kind."""
    if isinstance(caller, Anonymous):
        if access != "anyone":
            raise bad_credentials()
        return
    if isinstance(caller, UserCaller):
        allowed = access not in ("boot", "agent")
    elif caller.spent and not repeats_enrolment:
        raise Unauthenticated("the boot credential has been used")
    else:
        allowed = access == "boot" or (access == "agent" and caller.enrolled)
    if not allowed:
        raise Denied("this credential may not make that request")


def authorized_scope(
    session: Session, context: Context, route: Route, caller: UserCaller | Anonymous, model: str
) -> ControllerScope | ModelScope:
    """The scope for the route's operation, if the caller may have it."""
    scope = scope_of(session, context, caller)
    if not issubclass(route.request, ModelRequest):
        _require_on_controller(scope, route.access)
        if route.command_set:
            # Destroying the controller destroys every model; the rest answer to its own.
            records = scope.find(Model) if route.command_set == "destroy-model" else _own(scope)
            for record in records:
                require_enabled(record, route.command_set)
        return scope
    inside = scope.visible_model(model)
    if route.access in MODEL_ACCESS.levels:
        scope.context.require(route.access, inside.record)
    else:
        _require_on_controller(scope, route.access)
    if route.command_set:
        require_enabled(inside.record, route.command_set)
    if route.command_set not in (None, "destroy-model"):  # Force may destroy a frozen model.
        require_thawed(inside.record)
    return inside


def authorize(engine: Engine, caller: Caller, access: Access) -> None:
    """For a route that has no transaction of its own."""
    if access == "anyone":
        return
    check_caller_kind(caller, access)
    if isinstance(caller, AgentCaller) or caller.name == ADMIN:
        return
    engine.run(
        lambda session, context: _require_on_controller(scope_of(session, context, caller), access),
        user=caller.name,
        writes=False,
    )


def scope_of(session: Session, context: Context, caller: UserCaller | Anonymous) -> ControllerScope:
    """With the caller's level on the controller, if their credential is still good."""
    if isinstance(caller, Anonymous):
        return ControllerScope(session, context)
    context = replace(context, proof=caller.proof)
    if caller.replaced_defaults is not None:
        context = replace(context, replaced_defaults=caller.replaced_defaults)
    if caller.name == ADMIN and not caller.proof:
        return ControllerScope(session, context)
    user = Transaction(session).get(User, caller.name)
    if user is None or caller.proof not in ("", *user.proofs):
        raise bad_credentials()
    require_active(user)
    return ControllerScope(session, replace(context, access=user.access))


def _require_on_controller(scope: ControllerScope, access: Access) -> None:
    if access in ("anyone", "login") or scope.context.is_superuser:
        return
    if access == "upload":
        levels = map(scope.context.level_among, scope.pluck(Model, lambda m: m.users))
        if not any(MODEL_ACCESS.includes(level, "write") for level in levels):
            raise lacks_access("write", "a model")
    elif access in MODEL_ACCESS.levels and (own := _own(scope)):
        scope.context.require(access, own[0])
    else:
        raise lacks_access("superuser", "the controller")


def _own(scope: ControllerScope) -> list[Model]:
    """The controller's own model, which is the last to go."""
    return scope.find(Model, owner=ADMIN, name=CONTROLLER_MODEL)
