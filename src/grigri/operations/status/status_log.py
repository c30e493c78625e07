"""The past statuses of one entity."""

from grigri.domain.errors import NotFound, quoted
from grigri.domain.names import is_machine
from grigri.domain.status import StatusInfo
from grigri.operations.models.models import model_status
from grigri.operations.offers.lookup import consumed_offer, saas_status
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.logs import StatusEvent
from grigri.store.records.offers import Saas
from grigri.store.tables import columns
from grigri.wire.details import PastStatus, ShowStatusLog


@route(access="read", writes=False)
def show_status_log(model: ModelScope, request: ShowStatusLog) -> list[PastStatus]:
    if request.kinds == ("model",):  # A model has one status for as long as it is alive.
        statuses = [_past("model", model_status(model))]
    elif request.kinds == ("saas",):
        statuses = _of_consumed_offer(model, request.entity)
    else:
        _check_known(model, request.entity)
        statuses = _recorded(model, request.entity, request.kinds, request.last)
    newest_first = [each for each in reversed(statuses) if each.since >= request.after]
    return newest_first[: request.last][::-1]


def _check_known(model: ModelScope, entity: str) -> None:
    if not model.exists(StatusEvent, entity=entity):
        if "/" in entity or is_machine(entity):
            raise NotFound(f"no status history of {quoted(entity)} was found")
        model.application(entity)


def _recorded(
    model: ModelScope, entity: str, kinds: tuple[str, ...], last: int | None
) -> list[PastStatus]:
    # By time first: an agent reports its hooks after what they set has been recorded.
    newest_first = [columns(StatusEvent).since.desc(), columns(StatusEvent).id.desc()]
    limit = last and max(last, 0)
    events = model.find(StatusEvent, entity=entity, kind=kinds, order=newest_first, limit=limit)
    return [PastStatus(each.kind, each.state, each.message, each.since) for each in events[::-1]]


def _of_consumed_offer(model: ModelScope, name: str) -> list[PastStatus]:
    """What the offered application has set since it was consumed, and then the present status."""
    if (saas := model.get(Saas, name)) is None:
        raise NotFound(
            f"saas application {quoted(name)} not found", cure="run 'grigri status' to list them"
        )
    present, earlier = _past("saas", saas_status(model, saas)), []
    if (active := consumed_offer(model, saas)) and active.is_open_to(saas.user):
        consumed = model.one(Application, name).since
        earlier = [
            PastStatus("saas", each.state, each.message, each.since)
            for each in _recorded(active.model, active.application.name, ("application",), None)
            if each.since >= consumed
        ]
    return earlier if earlier[-1:] == [present] else [*earlier, present]


def _past(kind: str, status: StatusInfo) -> PastStatus:
    return PastStatus(kind, status.state, status.message, status.since)
