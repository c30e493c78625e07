"""The payloads that charms register. They are only for users to read."""

from grigri.domain.errors import Invalid, NotFound
from grigri.domain.names import natural_order
from grigri.operations.route import route
from grigri.operations.scope import AgentScope, ModelScope
from grigri.store.records.applications import Payload, Unit
from grigri.wire.payloads import (
    ListPayloads,
    PayloadInfo,
    RegisterPayload,
    SetPayloadStatus,
    UnregisterPayload,
)

_MAX_CHARACTERS = 1024


@route(access="agent", writes=True)
def register_payload(model: AgentScope, request: RegisterPayload) -> None:
    unit, required = model.own_unit(request.unit), (request.name, request.type, request.id)
    if not all(required):
        raise Invalid("a payload needs a type, a class and an id")
    if len(" ".join((*required, *request.tags))) > _MAX_CHARACTERS:
        raise Invalid(f"a payload has at most {_MAX_CHARACTERS} characters, with its tags")
    model.put(Payload(unit.name, request.name, request.type, request.id, "running", request.tags))


@route(access="agent", writes=True)
def set_payload_status(model: AgentScope, request: SetPayloadStatus) -> None:
    if (payload := model.get(Payload, model.own_unit(request.unit).name, request.name)) is None:
        raise NotFound("payload not found", cure="register it first")
    model.update(payload, status=request.status)


@route(access="agent", writes=True)
def unregister_payload(model: AgentScope, request: UnregisterPayload) -> None:
    model.delete_where(Payload, unit=model.own_unit(request.unit).name, name=request.name)


@route(access="read", writes=False)
def list_payloads(model: ModelScope, request: ListPayloads) -> list[PayloadInfo]:
    machines = dict(model.pluck(Unit, lambda u: (u.name, u.machine)))
    patterns = {pattern.casefold() for pattern in request.patterns}
    found = []
    for each in sorted(model.find(Payload), key=lambda p: (natural_order(p.unit), p.name)):
        fields = each.unit, machines[each.unit], each.id, each.type, each.name, each.status
        if not patterns or patterns & {text.casefold() for text in (*fields, *each.tags)}:
            found.append(PayloadInfo(*fields, each.tags))
    return found
