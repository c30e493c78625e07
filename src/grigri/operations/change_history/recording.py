"""Recording changes, in the transaction that makes them.

The lines come from the journal and the formatters of a dry run. So an operation does nothing to be
recorded, and a request that is refused, or that changes nothing, leaves no entry.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from grigri.domain.errors import Conflict, Invalid, NotFound, Unsupported
from grigri.operations.change_history.entries import add_entry
from grigri.operations.dry_run.formatters import FORMATTERS
from grigri.operations.dry_run.lines import Line, lines_of
from grigri.operations.dry_run.planning import consequences_of
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.journal import Journal
from grigri.store.records.applications import Unit
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.session import OverBudget

# Other writers wait while a removal is played to its end, and a large one takes seconds.
MAX_PREDICTION_STATEMENTS = 2000
MAX_PREDICTED_REMOVALS = 100  # of units; more would only spend those statements in vain
UNPREDICTED = "(not predicted)"


@contextmanager
def recording(
    scope: ControllerScope | ModelScope, request: str, *, on_behalf_of: str = ""
) -> Iterator[None]:
    """Give an entry to each model that the block changes.

    `on_behalf_of` is for a job, and names the user who began what it carries on.
    """
    session, controller = scope.session, ControllerScope(scope.session, scope.context)
    # A user's access to the controller is part of no model.
    journal = session.journal = Journal(FORMATTERS.keys() - {User})
    try:
        yield
    finally:
        session.journal = None
    user = on_behalf_of or scope.context.user
    for uuid, outer_lines in sorted(_models_written(scope, journal).items()):
        model = controller.model(uuid)
        if changes := [*outer_lines, *lines_of(model, uuid, journal)]:
            consequences = _predicted(controller, uuid, journal, changes)
            add_entry(model, user, request, changes, consequences, automatic=bool(on_behalf_of))


def _models_written(scope: ControllerScope | ModelScope, journal: Journal) -> dict[str, list[Line]]:
    """By UUID, each with the lines about it that are of controller-wide records, like its own."""
    models = defaultdict[str, list[Line]](list)
    models |= {place.model: [] for place in journal.originals if place.model}
    for line in lines_of(ControllerScope(scope.session, scope.context), "", journal):
        if isinstance(line.new, Model):
            models[line.new.uuid].append(line)
        elif isinstance(scope, ModelScope):
            models[scope.record.uuid].append(line)
    return models


def _predicted(
    controller: ControllerScope, uuid: str, journal: Journal, changes: list[Line]
) -> list[Line]:
    """A step that will later be refused is no reason to refuse the change that leads to it."""
    removals = sum(isinstance(line.new, Unit) and line.new.life == "dying" for line in changes)
    if removals > MAX_PREDICTED_REMOVALS:
        return [Line(UNPREDICTED)]
    try:
        with controller.session.tentatively(MAX_PREDICTION_STATEMENTS):
            return list(consequences_of(controller.model(uuid), journal))
    except (OverBudget, Conflict, Invalid, NotFound, Unsupported):
        return [Line(UNPREDICTED)]
