"""Runs an operation and tells what it wrote. Its caller must roll the transaction back."""

from collections.abc import Callable, Iterator

from grigri.operations.dry_run.formatters import FORMATTERS, relation_name
from grigri.operations.dry_run.lines import Line, lines_of
from grigri.operations.dry_run.predicted_effects import (
    apply_predicted_effects,
    told_to_other_models,
)
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.journal import Journal
from grigri.wire.models import ModelAdded
from grigri.wire.plans import Plan
from grigri.wire.requests import Outcome


def dry_run(scope: ControllerScope | ModelScope, operation: Callable[[], object]) -> Plan:
    controller = ControllerScope(scope.session, scope.context)
    asked = scope.session.journal = Journal(FORMATTERS)
    reply = operation()
    uuids = {place.model for place in asked.originals} - {""}
    models = sorted(map(controller.model, uuids), key=lambda m: (m.record.owner, m.record.name))

    def placed(model: ModelScope, line: Line) -> str:
        if isinstance(scope, ModelScope) or len(models) == 1:
            return line.text
        return f"{line.text} in {model.record.owner}/{model.record.name}"

    changes = [line.text for line in lines_of(controller, "", asked)]
    consequences: list[str] = []
    for model in models:
        changes += (placed(model, line) for line in lines_of(model, model.record.uuid, asked))
        consequences += (placed(model, line) for line in consequences_of(model, asked))
    said = dict.fromkeys(map(str, changes))
    news = dict.fromkeys(str(line) for line in consequences if line not in said)
    return Plan(tuple(said), tuple(news), _warnings(reply))


def consequences_of(model: ModelScope, asked: Journal) -> Iterator[Line]:
    """It writes them to find them, so they too must be rolled back."""
    following = model.session.journal = Journal(FORMATTERS)
    apply_predicted_effects(model, asked, following)
    yield from lines_of(model, model.record.uuid, following)
    for relation in told_to_other_models(model, asked):
        yield Line(f"tell the other model about relation {relation_name(relation)}", relation)


def _warnings(reply: object) -> tuple[str, ...]:
    return reply.warnings if isinstance(reply, Outcome | ModelAdded) else ()
