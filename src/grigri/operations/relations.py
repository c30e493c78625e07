"""Making relations, and finding the one that a user names."""

from collections.abc import Sequence
from itertools import permutations

from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.relations import End, infer_ends, parse_end, relation_key
from grigri.operations.models import require_alive
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.relations import Relation, Side
from grigri.wire.applications import Integrate
from grigri.wire.requests import Outcome


def integrate(model: ModelScope, request: Integrate) -> Outcome:
    with failing_to(f"add relation {quoted(f'{request.first} {request.second}')}"):
        require_alive(model)
        names = parse_end(request.first), parse_end(request.second)
        applications = [model.application(name.application) for name in names]
        for application in applications:
            if application.life == "dying":
                raise Conflict(f'application "{application.name}" is being removed')
        ends = infer_ends(*names, {each.name: model.meta(each) for each in applications})
        _check_is_new(model, relation_key(ends))
        for end in ends:
            _check_limit(model, end)
        _add_relation(model, ends)
    return model.outcome()


def add_peer_relations(model: ModelScope, application: Application) -> None:
    for _, endpoint in sorted(model.meta(application).endpoints.items()):
        if endpoint.role == "peer":
            _add_relation(model, [End(application.name, endpoint)])


def _check_is_new(model: ModelScope, key: str) -> None:
    for existing in model.find(Relation, key=key):
        if existing.life == "dying":
            raise Conflict(
                f"relation {key} is dying, but not yet removed (already exists)",
                cure="run 'grigri wait', then try again",
            )
        raise Conflict(f"relation {key} already exists")


def _check_limit(model: ModelScope, end: End) -> None:
    endpoints = model.pluck(Side, "endpoint", application=end.application)
    limit = end.endpoint.limit
    if limit and sum(endpoint.name == end.endpoint.name for endpoint in endpoints) >= limit:
        raise Conflict(
            f"establishing a new relation for {end} would exceed its maximum relation limit "
            f"of {limit}",
            cure="remove one of its relations first",
        )


def _add_relation(model: ModelScope, ends: Sequence[End]) -> Relation:
    relation = model.insert(Relation(model.next_number("relation"), relation_key(ends), model.now))
    for end, other in zip(ends, reversed(ends), strict=True):
        model.insert(Side(relation.id, end.application, end.endpoint, other.application))
        model.wake_application(end.application)
    return relation


def find_relation(model: ModelScope, words: Sequence[str]) -> Relation:
    """The relation with this id, or between these two ends."""
    found: list[int] = []
    if len(words) == 1 and words[0].isascii() and words[0].isdigit() and len(words[0]) < 10:
        found += model.pluck(Relation, "id", id=int(words[0]))
    elif len(words) == 2:
        first, second = map(parse_end, words)
        for name in (first, second):
            model.application(name.application)
        for number in model.pluck(Side, "relation", application=first.application):
            ends = [End(s.application, s.endpoint) for s in model.find(Side, relation=number)]
            if any(first.matches(a) and second.matches(b) for a, b in permutations(ends, 2)):
                found.append(number)
    else:
        raise Invalid("a relation is named by its two applications, or by its id")
    relations = model.find(Relation, id=found)
    if not relations:
        raise NotFound(
            f"relation {quoted(' '.join(words))} not found",
            cure="run 'grigri status --relations' to list them",
        )
    if len(relations) > 1:
        choices = " or ".join(sorted(f'"{relation.key}"' for relation in relations))
        raise Conflict(
            f"ambiguous relation: {quoted(' '.join(words))} could refer to {choices}",
            cure="name the endpoints",
        )
    return relations[0]
