"""One unit, one application or one entity's past, with Juju's keys."""

from grigri.domain.errors import NotFound, quoted
from grigri.domain.names import is_machine, natural_order
from grigri.operations.networking.spaces import bindings_of
from grigri.operations.relations.relations import group_of, takes_part
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Unit
from grigri.store.records.history import StatusEvent
from grigri.store.records.machines import Machine
from grigri.store.records.relations import Member, Relation, Side
from grigri.store.tables import columns
from grigri.wire.requests import Document
from grigri.wire.status import ShowApplication, ShowStatusLog, ShowUnit


@route(access="read", writes=False)
def show_unit(model: ModelScope, request: ShowUnit) -> Document:
    unit = model.unit(request.unit)
    application = model.application(unit.application)
    sides = sorted(model.find(Side, application=unit.application), key=lambda side: side.relation)
    relations = [
        _relation_info(model, unit, side, request)
        for side in sides
        if request.endpoint in ("", side.endpoint.name) and takes_part(model, unit, side)
    ]
    document = {
        "workload-version": unit.workload_version,
        "machine": unit.machine,
        "opened-ports": list(dict.fromkeys(str(each.ports) for each in unit.ports)),
        "public-address": model.one(Machine, unit.machine).public_address,
        "charm": application.charm,
        "leader": application.leader == unit.name,
        "life": unit.life,
        "relation-info": relations,
    }
    always = ("opened-ports", "leader")
    return {key: value for key, value in document.items() if value or key in always}


def _relation_info(model: ModelScope, unit: Unit, side: Side, request: ShowUnit) -> Document:
    remote = model.one(Side, side.relation, side.remote)
    info = {
        "relation-id": side.relation,
        "endpoint": side.endpoint.name,
        **({"cross-model": True} if model.one(Relation, side.relation).mirrored else {}),
        "related-endpoint": remote.endpoint.name,
        "application-data": remote.data,
    }
    if request.application_only:
        return info
    members = model.find(
        Member,
        relation=side.relation,
        application=side.remote,
        principal=group_of(unit, side),
        present=True,
    )
    others = {}
    for member in sorted(members, key=lambda member: natural_order(member.unit)):
        entry = {"in-scope": not member.departing, "data": member.data}
        if member.unit == unit.name:
            info["local-unit"] = entry
        elif request.related_unit in ("", member.unit):
            others[member.unit] = entry
    return info | ({"related-units": others} if others else {})


@route(access="read", writes=False)
def show_application(model: ModelScope, request: ShowApplication) -> Document:
    application = model.application(request.application, or_remote=True)
    meta = model.meta(application)
    exposed = {
        endpoint: {"expose-to-cidrs": each.cidrs, "expose-to-spaces": each.spaces}
        for endpoint, each in application.exposed.items()
    }
    return {
        **({"channel": application.channel} if application.channel else {}),
        **({"exposed-endpoints": exposed} if exposed else {}),
        "charm": meta.name,
        "base": str(application.base),
        "constraints": application.constraints.as_document(),
        "principal": not meta.subordinate,
        "exposed": bool(exposed),
        "remote": application.remote,
        "life": application.life,
        "endpoint-bindings": bindings_of(model, application),
    }


@route(access="read", writes=False)
def show_status_log(model: ModelScope, request: ShowStatusLog) -> list[Document]:
    if not model.exists(StatusEvent, entity=request.entity):
        if "/" in request.entity or is_machine(request.entity):
            raise NotFound(f"no status history of {quoted(request.entity)} was found")
        model.application(request.entity)
    events = model.find(
        StatusEvent,
        entity=request.entity,
        kind=request.kinds,
        order=[columns(StatusEvent).id.desc()],
    )
    kept = [event for event in events if event.since >= request.after][: request.last]
    return [
        {"status": event.state, "message": event.message, "since": event.since, "type": event.kind}
        for event in reversed(kept)
    ]
