"""Asking what a request would change, by a path of its own that an older controller refuses."""

from typing import Any

from grigri.domain.frozen import frozen
from grigri.wire.codec import decode, encode
from grigri.wire.connection import Connection
from grigri.wire.requests import Request


@frozen
class Plan:
    """What a request would do, as lines for its user."""

    changes: tuple[str, ...] = ()  # what the request itself does, or starts
    consequences: tuple[str, ...] = ()  # what follows as hooks end and the cloud answers
    warnings: tuple[str, ...] = ()


def plan_path(kind: type[Request[Any]], model: str = "") -> str:
    return f"{kind.path(model).rpartition('/')[0]}/plan-{kind.route()}"


def ask_for_plan(connection: Connection, request: Request[Any], model: str = "") -> Plan:
    return decode(Plan, connection.post(plan_path(type(request), model), encode(request)))
