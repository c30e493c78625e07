"""Asking what a request would change, by a path of its own, so that it is never carried out."""

from typing import Any

from grigri.domain.frozen import frozen
from grigri.wire import releases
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
    path = plan_path(type(request), model) + releases.SUFFIX
    return decode(Plan, connection.post(path, encode(request)))
