"""Runs an operation and tells what it wrote. Its caller must roll the transaction back."""

from collections.abc import Callable, Iterator
from functools import cache

from grigri.domain.names import natural_order
from grigri.operations.plans.sequel import play_out
from grigri.operations.plans.wording import WORDING
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.journal import Journal, Place
from grigri.wire.plans import Plan
from grigri.wire.requests import Outcome


def rehearse(scope: ControllerScope | ModelScope, operation: Callable[[], object]) -> Plan:
    controller = ControllerScope(scope.session, scope.context)
    asked = scope.session.journal = Journal(WORDING)
    reply = operation()
    changes = dict.fromkeys(_lines(controller, asked))
    following = scope.session.journal = Journal(WORDING)
    if isinstance(scope, ModelScope):
        play_out(scope, asked, following)
    consequences = dict.fromkeys(_lines(controller, following))
    return Plan(
        tuple(changes),
        tuple(line for line in consequences if line not in changes),
        _warnings(reply),
    )


def _lines(controller: ControllerScope, journal: Journal) -> Iterator[str]:
    model = cache(controller.model)
    for place in sorted(journal.originals, key=_order):
        store = model(place.model) if place.model else controller
        old, new = journal.originals[place], store.get(place.kind, *place.key)
        if old != new:
            yield from WORDING[place.kind](store, old, new)


def _order(place: Place) -> tuple[int, object]:
    return list(WORDING).index(place.kind), natural_order("/".join(map(str, place.key)))


def _warnings(reply: object) -> tuple[str, ...]:
    if isinstance(reply, Outcome):
        return reply.warnings
    return tuple(reply.get("warnings", ())) if isinstance(reply, dict) else ()
