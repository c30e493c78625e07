"""Bringing another model's offer into this one, as a remote application."""

from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.offers import parse_offer_url
from grigri.operations.offers.lookup import ActiveOffer, consumable_offer, consumed_offer
from grigri.operations.offers.remote_applications import put_remote_application
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Side
from grigri.wire.offers import Consume
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def consume(model: ModelScope, request: Consume) -> Outcome:
    with failing_to(f"consume {quoted(request.url)}"):
        active = consumable_offer(model, parse_offer_url(request.url))
        name = check_application(request.alias or active.offer.name)
        add_saas(model, active, name)
    model.note(f"Added {active.url} as {name}")
    return model.outcome()


def add_saas(model: ModelScope, active: ActiveOffer, name: str) -> None:
    if model.record.life != "alive":
        raise Conflict(f'model "{model.record.name}" is being destroyed')
    saas = Saas(name, active.model.record.uuid, active.offer.serial, active.url, model.context.user)
    if holder := model.get(Application, name):
        _check_can_replace(model, holder, saas)
    put_remote_application(
        model, name, active.endpoints.values(), active.application, active.charm.digest
    )
    model.put(saas)


def _check_can_replace(model: ModelScope, holder: Application, new: Saas) -> None:
    """A name can be taken again by the same offer, or from one that has gone without a trace."""
    if holder.life == "dying":
        raise Conflict(f'"{new.name}" is being removed', cure="run 'grigri wait', then try again")
    if old := model.get(Saas, new.name):
        if (old.source, old.offer) == (new.source, new.offer):
            return
        if not consumed_offer(model, old) and not model.exists(Side, application=old.name):
            return
    raise Conflict(
        f'{"saas " if old else ""}application "{new.name}" already exists',
        cure=f"choose another name with 'grigri consume {new.url} NAME'",
    )
