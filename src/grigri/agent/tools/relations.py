"""Tools for relations. Clients match "relation not found" and "permission denied" by text."""

import re

from grigri.agent.execution.context_relations import ContextRelation
from grigri.agent.tools.command import FILE, IGNORED_FORMAT, Call, Tool
from grigri.domain.bags import with_changes
from grigri.domain.errors import Denied, Misuse, NotFound, failing_to, quoted
from grigri.domain.flags import Flag, switch
from grigri.domain.names import application_of, is_application, is_unit
from grigri.wire.offers import GetRelationModel

RELATION = Flag("relation r", "the relation's id; by default the hook's")


def chosen_relation(call: Call) -> ContextRelation:
    if (text := call.flags.get("relation")) is None:
        if call.context.relation is None:
            raise Misuse("no relation id specified")
        return call.context.relation
    if (number := relation_number(text)) is None:
        raise call.flags.invalid("relation", "invalid relation id")
    if number not in call.context.relations:
        raise call.flags.invalid("relation", "relation not found")
    return call.context.relations[number]


def relation_number(text: str) -> int | None:
    """From an id like db:4, or like 4."""
    number = text.rpartition(":")[2]
    return int(number) if re.fullmatch("[+-]?[0-9]{1,18}", number) else None


def relation_ids(call: Call) -> list[str]:
    """List the ids of an endpoint's relations."""
    [endpoint], context = call.at_most(1), call.context
    if not call.words:
        if context.relation is None:
            raise Misuse("no endpoint name specified")
        endpoint = context.relation.endpoint
    return sorted(each.label for each in context.relations.on(endpoint) if not each.broken)


def relation_list(call: Call) -> object:
    """List the units on the other side of a relation."""
    call.at_most(0)
    relation = chosen_relation(call)
    return relation.remote_application if "app" in call.flags else relation.members


def relation_get(call: Call) -> object:
    """Print a unit's or an application's data in a relation, or one value of it."""
    context, relation = call.context, chosen_relation(call)
    key, named = call.at_most(2)
    owner = _owner(call, relation, named)
    if owner == context.application and not relation.peer and not context.is_leader():
        raise Denied("permission denied")
    data = context.stored_bag(relation.id, owner)
    ours = owner in (context.unit.name, context.application, relation.remote_application)
    if data is None and not ours and owner not in relation.units:
        if application_of(owner) not in (context.application, relation.remote_application):
            raise Denied("permission denied")
        if owner != context.remote_unit:
            raise NotFound(f"cannot read settings for unit {quoted(owner)}: settings not found")
    drafts = {
        context.unit.name: context.pending.unit_data,
        context.application: context.pending.application_data,
    }
    stored, changes = data or {}, drafts.get(owner, {}).get(relation.id, {})
    return with_changes(stored, changes) if key in ("", "-") else changes.get(key, stored.get(key))


def _owner(call: Call, relation: ContextRelation, named: str) -> str:
    context, application = call.context, "app" in call.flags
    if not named:
        if application:
            return relation.remote_application
        if context.relation is None:
            raise Misuse("no unit or application specified")
        return context.remote_unit or context.relation.remote_application
    if is_unit(named):
        return application_of(named) if application else named
    if not is_application(named):
        raise Misuse(f"invalid unit name {quoted(named)}")
    if not application:
        raise Misuse(f"expected unit name, got application name {quoted(named)}")
    return named


def relation_set(call: Call) -> None:
    """Write the unit's or, as its leader, the application's data in a relation."""
    context, relation, changes = call.context, chosen_relation(call), call.settings()
    if "app" in call.flags and not context.is_leader():
        raise Denied("cannot write relation settings: this unit is not the leader")
    if changes:
        owner = context.application if "app" in call.flags else context.unit.name
        with failing_to("write relation settings"):
            context.change_bag(relation.id, owner, changes)


def relation_model_get(call: Call) -> object:
    """Print the details of the model that holds the other side of a relation."""
    call.at_most(0)
    request = GetRelationModel(call.context.unit.name, chosen_relation(call).id)
    return {"uuid": call.context.call(request)}


_APP = switch("app", "the application, not a unit")

TOOLS = (
    Tool("relation-ids", "<name>", relation_ids, prints=True),
    Tool("relation-list", "", relation_list, (RELATION, _APP), prints=True),
    Tool("relation-get", "<key> <unit id>", relation_get, (RELATION, _APP), prints=True),
    Tool("relation-model-get", "", relation_model_get, (RELATION,), prints=True),
    Tool("relation-set", "key=value [...]", relation_set, (RELATION, _APP, FILE, IGNORED_FORMAT)),
)
