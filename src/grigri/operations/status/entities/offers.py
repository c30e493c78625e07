"""Offers, and the applications of other models, as entities."""

from grigri.operations.offers.documents import offer_status, saas_status
from grigri.operations.offers.terms import standing_offers
from grigri.operations.scope import ModelScope
from grigri.operations.status.entities.documents import status_info
from grigri.store.records.offers import Saas
from grigri.wire.requests import Document


def offer_entities(model: ModelScope) -> dict[str, Document]:
    entities = {}
    for terms in standing_offers(model):
        status = offer_status(terms)
        entities[terms.offer.name] = {
            "offer-name": terms.offer.name,
            "application-name": terms.application.name,
            "charm-name": terms.charm.meta.name,
            "charm-url": terms.charm.url,
            "endpoints": status["endpoints"],
            "total-connected-count": status.get("total-connected-count", 0),
            "active-connected-count": status.get("active-connected-count", 0),
        }
    return entities


def remote_entities(model: ModelScope) -> dict[str, Document]:
    entities = {}
    for saas in model.find(Saas):
        shown = saas_status(model, saas)
        said = shown["application-status"]
        entities[saas.name] = {
            "name": saas.name,
            "offer-url": saas.url,
            "life": shown.get("life", "alive"),
            "endpoints": shown.get("endpoints", {}),
            "status": status_info(said["current"], said.get("message", ""), said.get("since", 0)),
        }
    return entities
