"""Where offers meet relations, removal and status."""

from collections.abc import Iterable

from grigri.domain.errors import Conflict
from grigri.domain.offers import is_offer_url, parse_offer_url
from grigri.domain.relations import End
from grigri.operations.offers.consuming import add_saas
from grigri.operations.offers.lookup import (
    active_offers,
    consumable_offer,
    consumed_offer,
    offer_removed,
)
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.offers import Consumer, Saas


def consume_if_offer(model: ModelScope, word: str) -> str:
    """For `integrate`: consume an offer that is named by its URL, and give its name here."""
    if not is_offer_url(word):
        return word
    url = parse_offer_url(word, with_endpoint=True)
    active = consumable_offer(model, url)
    known = model.pluck(
        Saas, lambda s: s.name, source=active.model.record.uuid, offer=active.offer.serial
    )
    name = url.offer if url.offer in known else min(known, default=url.offer)
    held = model.get(Saas, name) if known else None
    add_saas(model, active, name)
    if held:
        model.update_where(Saas, {"user": held.user}, name=name)
    return f"{name}:{url.endpoint}" if url.endpoint else name


def check_offers_admit(model: ModelScope, ends: Iterable[End]) -> None:
    """For `integrate`: refuse now what the offering model would turn down later."""
    for end in ends:
        if model.exists(Consumer, name=end.application):
            raise Conflict(
                f'"{end.application}" is a consumer of an offer', cure="relate it in its own model"
            )
        if saas := model.get(Saas, end.application):
            active = consumed_offer(model, saas)
            if active is None:
                raise offer_removed(saas)
            active.require("consume")
            active.admit(end.endpoint)


def choose_user(model: ModelScope, application: str) -> None:
    """For `integrate`: whose access a new relation to a consumed offer will rest on.

    It is the caller's, except that the offer's admin relates on behalf of whoever consumed it.
    """
    saas = model.get(Saas, application)
    if saas and (active := consumed_offer(model, saas)):
        on_behalf = active.level == "admin" and active.is_open_to(saas.user)
        model.update(saas, user=saas.user if on_behalf else model.context.user)


def check_no_consumers(model: ModelScope, application: Application, *, force: bool) -> None:
    offers = active_offers(model, application=application.name)
    count = sum(len(active.living_sides()) for active in offers)
    if count and not force:
        raise Conflict(
            f'cannot destroy application "{application.name}": '
            f"application is used by {count} consumer{'s' * (count > 1)}",
            cure="remove the relations that 'grigri offers' lists, or add --force",
        )
