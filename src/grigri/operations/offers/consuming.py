"""Bringing another model's offer into this one, as a remote application."""

from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.names import check_application
from grigri.domain.offers import parse_offer_url
from grigri.operations.offers.remote_applications import put_remote_application
from grigri.operations.offers.terms import Terms, terms_at, terms_of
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
        terms = terms_at(model, parse_offer_url(request.url))
        name = check_application(request.alias or terms.offer.name)
        add_saas(model, terms, name)
    model.note(f"Added {terms.url} as {name}")
    return model.outcome()


def add_saas(model: ModelScope, terms: Terms, name: str) -> None:
    if model.record.life != "alive":
        raise Conflict(f'model "{model.record.name}" is being destroyed')
    saas = Saas(name, terms.model.record.uuid, terms.offer.serial, terms.url, model.context.user)
    if holder := model.get(Application, name):
        _check_can_replace(model, holder, saas)
    put_remote_application(
        model, name, terms.endpoints.values(), terms.application, terms.charm.digest
    )
    model.put(saas)


def _check_can_replace(model: ModelScope, holder: Application, new: Saas) -> None:
    """A name can be taken again by the same offer, or from one that has gone without a trace."""
    if holder.life == "dying":
        raise Conflict(f'"{new.name}" is being removed', cure="run 'grigri wait', then try again")
    if old := model.get(Saas, new.name):
        if (old.source, old.offer) == (new.source, new.offer):
            return
        if not terms_of(model, old) and not model.exists(Side, application=old.name):
            return
    raise Conflict(
        f'{"saas " if old else ""}application "{new.name}" already exists',
        cure=f"choose another name with 'grigri consume {new.url} NAME'",
    )
