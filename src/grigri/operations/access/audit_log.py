"""The audit log: who changed what. An entry is stored by the transaction that makes the change.

Text is kept only from fields that are known to hold names, so a new field is hidden until it
is listed here. Each user's changes and refusals are bounded apart: nobody can push out another's.
"""

import itertools
import secrets
import time
from dataclasses import fields, is_dataclass
from typing import Any

import sqlalchemy as sa

from grigri.domain.access import stored_user_name
from grigri.domain.errors import Invalid
from grigri.domain.redaction import REDACTED
from grigri.operations.controller_settings import controller_config
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.logs import AuditEntry
from grigri.store.tables import columns
from grigri.store.transaction import Transaction
from grigri.wire.access import AuditedRequest, ReadAuditLog
from grigri.wire.applications import Refresh
from grigri.wire.models import SetControllerConfig
from grigri.wire.requests import Request
from grigri.wire.rollouts import RollBack

KEPT_PER_USER = 10_000
PRUNE_EVERY = 256
_MOST_ITEMS, _LONGEST_TEXT = 50, 200
_NAMING_FIELDS = """
access action address alias application applications base cidrs cloud clouds commands constraints
credential directive display_name endpoints first ids machines model name names new_name offers
other_models owner placement provider region reset second secret spaces subnets to unit units url
user via
hook preferred_model remote_unit targets
"""
_SHOWN = frozenset(_NAMING_FIELDS.split())

_written = itertools.count(1)


def record_request(
    store: Transaction, user: str, model: str, request: Request[Any], refusal: str | None = None
) -> None:
    always = isinstance(request, SetControllerConfig)  # Turning the log off leaves a trace.
    if not (always or controller_config(store)["auditing-enabled"]):
        return
    key = f"{time.time_ns():020}-{secrets.token_hex(4)}"
    arguments = _arguments(request)
    if isinstance(store, ModelScope) and isinstance(request, Refresh | RollBack):
        # A charm's digest is redacted, and one refresh would read like the next.
        arguments["charm"] = store.one(Application, request.application).charm
    store.insert(AuditEntry(key, store.now, user, model, request.route(), arguments, refusal))
    if next(_written) % PRUNE_EVERY == 0:
        _prune(store)


@route(access="superuser", writes=False)
def read_audit_log(scope: ControllerScope, request: ReadAuditLog) -> list[AuditedRequest]:
    if not 0 < request.limit <= KEPT_PER_USER:
        raise Invalid(f"the limit is not a number from 1 to {KEPT_PER_USER}")
    wanted = {"user": stored_user_name(request.user), "model": request.model}
    filters: dict[str, Any] = {name: value for name, value in wanted.items() if value}
    newest = scope.find(
        AuditEntry, order=[columns(AuditEntry).id.desc()], limit=request.limit, **filters
    )
    return [
        AuditedRequest(each.time, each.user, each.model, each.request, each.arguments, each.refusal)
        for each in reversed(newest)
    ]


def _arguments(request: Any) -> dict[str, Any]:
    given = {each: getattr(request, each.name) for each in fields(request)}
    return {
        each.name.replace("_", "-"): _redacted(value, shown=each.name in _SHOWN)
        for each, value in given.items()
        if value != each.default and value != {}
    }


def _redacted(value: Any, *, shown: bool) -> Any:
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, str) and shown:
        return value[:_LONGEST_TEXT]
    if isinstance(value, tuple | list):
        return [_redacted(item, shown=shown) for item in value[:_MOST_ITEMS]]
    if isinstance(value, dict):
        return {str(key)[:_LONGEST_TEXT]: REDACTED for key in itertools.islice(value, _MOST_ITEMS)}
    if isinstance(value, Request):
        return _arguments(value)
    if is_dataclass(value) and (name := getattr(value, "name", None)):
        return _redacted(name, shown=True)
    return REDACTED


def _prune(store: Transaction) -> None:
    entry = columns(AuditEntry)
    age = sa.func.row_number().over(
        partition_by=[entry.user, entry.refusal.is_(None)], order_by=entry.id.desc()
    )
    aged = sa.select(entry.id, age.label("age")).subquery()
    store.delete_where(
        AuditEntry, entry.id.in_(sa.select(aged.c.id).where(aged.c.age > KEPT_PER_USER))
    )
