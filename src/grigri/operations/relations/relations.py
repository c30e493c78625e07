"""Making relations, and finding the one that a user names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from grigri.domain.charm import Endpoint
from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.model_config import check_egress_subnets
from grigri.domain.names import application_of
from grigri.domain.relations import End, infer_ends, parse_end, relation_key
from grigri.domain.spaces import parse_cidrs
from grigri.domain.status import Life
from grigri.operations.dry_run.formatters import formatter, is_going, relation_name
from grigri.operations.models.models import require_alive
from grigri.operations.offers.lifecycle import check_offers_admit, choose_user, consume_if_offer
from grigri.operations.relations.changes import wake_relation
from grigri.operations.rollouts.guards import require_shared_endpoints
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status_history import record_creation
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Relation, Side
from grigri.wire.applications import Integrate, Related


@route(access="write", writes=True)
def integrate(model: ModelScope, request: Integrate) -> Related:
    return relate(model, request)


def relate(model: ModelScope, request: Integrate, *, replaces: bool = False) -> Related:
    """With `replaces`, a dying relation leaves room under a limit. Units end that one first."""
    with failing_to(f"add relation {quoted(f'{request.first} {request.second}')}"):
        require_alive(model)
        check_egress_subnets(via := ",".join(parse_cidrs(request.via)))
        first, second = (consume_if_offer(model, word) for word in (request.first, request.second))
        names = parse_end(first), parse_end(second)
        applications = [model.application(name.application, or_remote=True) for name in names]
        for application in applications:
            if application.life == "dying":
                raise Conflict(f'application "{application.name}" is being removed')
        ends = infer_ends(*names, {each.name: model.meta(each) for each in applications})
        check_may_relate(model, applications, ends, replaces=replaces)
        for application in (each for each in applications if each.remote):
            choose_user(model, application.name)
        mirrored = any(each.remote for each in applications)
        if via and not mirrored:
            raise Invalid(
                "only a relation to an offer has subnets of its own", cure="leave out --via"
            )
        relation = add_relation(model, ends, mirrored=mirrored, via=via)
    outcome, sides = model.outcome(), model.find(Side, relation=relation.id)
    return Related(outcome.notes, outcome.warnings, {s.application: s.endpoint for s in sides})


def check_may_relate(
    model: ModelScope,
    applications: Sequence[Application],
    ends: Sequence[End],
    *,
    replaces: bool = False,
) -> None:
    _check_is_new(model, relation_key(ends))
    for end in ends:
        _check_limit(model, end, ("alive",) if replaces else ("alive", "dying"))
        require_shared_endpoints(model, end.application, [end.endpoint.name])
    _check_scope(model, applications, ends)
    check_offers_admit(model, ends)


def add_peer_relations(model: ModelScope, application: Application) -> None:
    """Add those that its charm declares and it does not have yet."""
    for _, endpoint in sorted(model.meta(application).endpoints.items()):
        end = End(application.name, endpoint)
        if endpoint.role == "peer" and not model.exists(Relation, key=str(end)):
            add_relation(model, [end])


def _check_scope(
    model: ModelScope, applications: Sequence[Application], ends: Sequence[End]
) -> None:
    if all(each.remote for each in applications):
        raise Conflict("both are applications of other models")
    if not any(end.endpoint.scope == "container" for end in ends):
        return
    if any(each.remote for each in applications):
        raise Conflict("a container-scoped relation cannot reach another model")
    for own, other in permutations(applications, 2):
        bases = model.meta(own).bases
        if model.meta(own).subordinate and bases and other.base not in (own.base, *bases):
            raise Conflict(
                f'the subordinate "{own.name}" does not support {other.base}, '
                f'which "{other.name}" runs',
                cure="deploy it with --base and --force",
            )


def _check_is_new(model: ModelScope, key: str) -> None:
    for existing in model.find(Relation, key=key):
        if existing.life == "dying":
            raise Conflict(
                f"relation {key} is dying, but not yet removed (already exists)",
                cure="run 'grigri wait', then try again",
            )
        raise Conflict(f"relation {key} already exists")


def _check_limit(model: ModelScope, end: End, lives: tuple[Life, ...]) -> None:
    if not (limit := end.endpoint.limit):
        return
    sides = model.pluck(Side, lambda s: (s.relation, s.endpoint), application=end.application)
    numbers = [number for number, endpoint in sides if endpoint.name == end.endpoint.name]
    if model.count(Relation, id=numbers, life=lives) >= limit:
        raise Conflict(
            f"establishing a new relation for {end} would exceed its maximum relation limit "
            f"of {limit}",
            cure="remove one of its relations first",
        )


def add_relation(
    model: ModelScope, ends: Sequence[End], *, mirrored: bool = False, via: str = ""
) -> Relation:
    number = model.next_number("relation")
    relation = model.insert(
        Relation(number, relation_key(ends), model.now, mirrored=mirrored, via=via)
    )
    record_creation(model, relation.key, str(number))
    scope = min(end.endpoint.scope for end in ends)  # "container" if either asks for it
    for end, other in zip(ends, reversed(ends), strict=True):
        endpoint = replace(end.endpoint, scope=scope)
        own, remote = end.application, other.application
        principals = remote if scope == "container" and _attaches_to(model, own, remote) else ""
        model.insert(Side(relation.id, own, endpoint, remote, principals=principals))
    wake_relation(model, relation.id)
    return relation


def _attaches_to(model: ModelScope, own: str, remote: str) -> bool:
    """Whether the first application is a subordinate, and the second a principal."""
    first, second = (model.meta(model.one(Application, name)) for name in (own, remote))
    return first.subordinate and not second.subordinate


def find_relation(model: ModelScope, words: Sequence[str]) -> Relation:
    """The relation with this id, or between these two ends."""
    found: list[int] = []
    if len(words) == 1 and words[0].isascii() and words[0].isdigit() and len(words[0]) < 10:
        found += model.pluck(Relation, lambda r: r.id, id=int(words[0]))
    elif len(words) == 2:
        first, second = map(parse_end, words)
        for name in (first, second):
            model.application(name.application, or_remote=True)
        between = {"application": first.application, "remote": second.application}
        for number in model.pluck(Side, lambda s: s.relation, **between):
            ends = [End(s.application, s.endpoint) for s in model.find(Side, relation=number)]
            if any(first.matches(a) and second.matches(b) for a, b in permutations(ends, 2)):
                found.append(number)
    else:
        raise Invalid("a relation is named by its two applications, or by its id")
    return only_relation(model.find(Relation, id=found), words)


def only_relation(relations: Sequence[Relation], words: Sequence[str]) -> Relation:
    """Of those that fit a user's words."""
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


def takes_part(unit: Unit, side: Side) -> bool:
    """A subordinate has no part in its application's relations with other principals."""
    return not side.principals or side.principals == application_of(unit.principal or "")


def group_of(unit: Unit, endpoint: Endpoint) -> str:
    """The principal whose group a unit is in; empty where the relation is global."""
    return (unit.principal or unit.name) if endpoint.scope == "container" else ""


@formatter(Relation)
def format_relation(
    _model: ModelScope, old: Relation | None, new: Relation | None
) -> Iterator[str]:
    if old and is_going(old, new):
        yield f"remove relation {relation_name(old)}"
    elif new and not old:
        yield f"add relation {relation_name(new)}" + (new.via and f" via {new.via}")
    elif old and new and old.suspension != new.suspension:
        yield f"{'suspend' if new.suspension else 'resume'} relation {relation_name(new)}"
