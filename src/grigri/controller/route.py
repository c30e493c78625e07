"""A route: an operation, and the least access that may call it.

An operation's second parameter names its request, whose class gives the path. Its first is the
scope of one transaction or, for the few that must talk to a provider, a `Call`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from grigri.controller.engine import Call
from grigri.domain.command_sets import CommandSet
from grigri.wire.requests import Request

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


@dataclass(frozen=True)
class Route:
    request: type[Request[Any]]
    operation: Operation
    access: Access
    writes: bool
    in_transaction: bool
    command_set: CommandSet | None  # the narrowest that holds it, for `disable-command`


def routes(
    access: Access, *operations: Operation, writes: bool, command_set: CommandSet | None = "all"
) -> list[Route]:
    made = []
    for operation in operations:
        scope, request, _reply = get_type_hints(operation).values()
        held_by = command_set if writes else None
        made.append(Route(request, operation, access, writes, scope is not Call, held_by))
    return made
