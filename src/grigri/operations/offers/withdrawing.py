"""Removing an offer or a consumed offer. The mirror tells the other models."""

from grigri.domain.errors import Conflict, Invalid, NotFound, failing_to, quoted
from grigri.domain.offers import is_offer_url, parse_offer_url
from grigri.operations.offers.terms import Terms, standing_offers, terms_at
from grigri.operations.removal.removal import mark_application_dying, mark_relation_dying
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Side
from grigri.wire.offers import RemoveOffers, RemoveSaas
from grigri.wire.requests import Outcome


@route(access="admin", writes=True, command_set="remove-object")
def remove_offers(model: ModelScope, request: RemoveOffers) -> Outcome:
    for terms in [_own_offer(model, word) for word in request.offers]:
        sides = terms.living_sides()
        if sides and not request.force:
            raise Conflict(
                f'cannot delete application offer "{terms.offer.name}": '
                f"offer has {len(sides)} relation{'s' * (len(sides) > 1)}",
                cure="add --force to remove them with it",
            )
        for side in sides:
            mark_relation_dying(model, side.relation, force=False)
        model.delete(terms.offer)
    return model.outcome()


@route(access="write", writes=True, command_set="remove-object")
def remove_saas(model: ModelScope, request: RemoveSaas) -> Outcome:
    for name in request.names:
        if not model.exists(Saas, name=name):
            raise NotFound(
                f"saas application {quoted(name)} not found",
                cure="run 'grigri status' to list them",
            )
    for name in dict.fromkeys(request.names):
        for number in model.pluck(Side, lambda s: s.relation, application=name):
            mark_relation_dying(model, number, force=request.force)
        mark_application_dying(model, name, None)
    return model.outcome()


def _own_offer(model: ModelScope, word: str) -> Terms:
    with failing_to(f"remove offer {quoted(word)}"):
        if is_offer_url(word):
            terms = terms_at(model, parse_offer_url(word))
            if terms.model.record.uuid != model.record.uuid:
                raise Invalid("all offers must be of one model", cure="run the command for each")
            return terms
        for terms in standing_offers(model, name=word):
            return terms
        raise NotFound("application offer not found", cure="run 'grigri offers' to list them")
