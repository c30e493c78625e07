"""Routes. `@route` makes a function the operation of a request, and says who may call it.

The function's second parameter names the request, whose class gives the path. Its first is the
scope of one transaction or, for the few in `controller.handlers` that talk to a provider, a `Call`.
A request that no function is declared for is not served.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeVar, get_type_hints

from grigri.domain.command_sets import CommandSet
from grigri.store.transaction import Transaction
from grigri.wire.requests import ModelRequest, Request

Access = Literal[
    "anyone",  # needs no credential
    "login",  # any user; the operation shows or changes only what is theirs
    "upload",  # a user who may write to some model
    "superuser",
    "read",  # this level or a higher one in the request's model
    "write",
    "admin",
    "boot",  # an agent, also before it has enrolled
    "agent",
]
Operation = Callable[[Any, Any], object]
F = TypeVar("F", bound=Operation)


@dataclass(frozen=True)
class Route:
    request: type[Request[Any]]
    operation: Operation
    access: Access
    writes: bool
    in_transaction: bool
    command_set: CommandSet | None
    has_dry_run: bool


# Of the modules imported so far. `controller.api.routes` has them all.
declared: dict[type, Route] = {}


def route(
    *, access: Access, writes: bool, command_set: CommandSet | None = "all", dry_run: bool = False
) -> Callable[[F], F]:
    """Serve the function's request to callers with at least this access.

    `command_set` is the narrowest by which `disable-command` stops a write. It is None for what
    must work whatever is disabled, such as taking access away and enabling commands again.
    A model's request that writes in one transaction always has a dry run; `dry_run` gives one to
    a request of the controller's.
    """

    def declare(operation: F) -> F:
        scope, request, _reply = get_type_hints(operation).values()
        if request in declared:
            raise TypeError(f"{request.__name__} has two operations")
        in_transaction = issubclass(scope, Transaction)
        declared[request] = Route(
            request,
            operation,
            access,
            writes,
            in_transaction,
            command_set if writes else None,
            writes and in_transaction and (dry_run or issubclass(request, ModelRequest)),
        )
        return operation

    return declare
