"""Offers as Juju's documents and tables. An offer's own cells fill only the first of its rows."""

from collections.abc import Iterable, Iterator, Sequence

from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.cli.render.times import time_ago
from grigri.domain.documents import Json, hyphenated, without_blanks
from grigri.domain.names import natural_order
from grigri.wire.offers import OfferConnection, OfferDetails, OfferInfo

_ENDPOINT = ("Endpoint", "Interface", "Role")


def listed_document(offers: Iterable[OfferDetails]) -> Json:
    return {
        offer.name: without_blanks(
            {
                "application": offer.application,
                "store": offer.controller,
                "charm": offer.charm,
                "offer-url": offer.url,
                "endpoints": _endpoints(offer),
                "connections": [_connection(each) for each in offer.connections],
                "users": _users(offer),
            }
        )
        for offer in offers
    }


def found_document(offers: Iterable[OfferInfo]) -> Json:
    return {
        f"{offer.controller}:{offer.url}": without_blanks({"description": offer.description})
        | {"access": offer.access, "endpoints": _endpoints(offer), "users": _users(offer)}
        for offer in offers
    }


def connection_table(offers: Iterable[OfferDetails]) -> str:
    rows: list[list[object]] = []
    for offer in sorted(offers, key=lambda each: natural_order(each.name)):
        connections = [_connection_row(offer, each) for each in offer.connections]
        rows += _beside([offer.name], connections or [["-", *[""] * 6]])
    return table(("Offer", "User", "Relation ID", "Status", *_ENDPOINT, "Ingress subnets"), rows)


def summary_table(offers: Iterable[OfferDetails]) -> str:
    rows: list[list[object]] = []
    for offer in sorted(offers, key=lambda each: natural_order(each.name)):
        states = [each.status.state for each in offer.connections]
        connected = f"{states.count('joined')}/{len(states)}"
        own = [offer.name, offer.application, offer.charm, connected, offer.controller, offer.url]
        rows += _beside(own, _endpoint_rows(offer))
    return table(("Offer", "Application", "Charm", "Connected", "Store", "URL", *_ENDPOINT), rows)


def found_table(offers: Iterable[OfferInfo]) -> str:
    rows = []
    for offer in offers:
        interfaces = sorted(f"{each.interface}:{name}" for name, each in offer.endpoints.items())
        rows.append([offer.controller, offer.url, offer.access, ", ".join(interfaces)])
    return table(("Store", "URL", "Access", "Interfaces"), rows)


def detail_table(offers: Iterable[OfferInfo]) -> str:
    rows: list[list[object]] = []
    for offer in offers:
        own = [offer.controller, offer.url, offer.access, abridged(offer.description or "-")]
        rows += _beside(own, _endpoint_rows(offer))
    return table(("Store", "URL", "Access", "Description", *_ENDPOINT), rows)


def _endpoints(offer: OfferInfo) -> Json:
    return {name: {"interface": e.interface, "role": e.role} for name, e in offer.endpoints.items()}


def _users(offer: OfferInfo) -> Json:
    return {name: without_blanks(hyphenated(user)) for name, user in offer.users.items()}


def _connection(connection: OfferConnection) -> Json:
    status = connection.status
    shown = {"current": status.state, "message": status.message, "since": time_ago(status.since)}
    document = hyphenated(connection, status=without_blanks(shown))
    return {key: value for key, value in document.items() if value != ()}


def _connection_row(offer: OfferInfo, connection: OfferConnection) -> list[object]:
    endpoint = offer.endpoints.get(connection.endpoint)  # A refresh may have taken it away.
    return [
        connection.username,
        connection.relation_id,
        connection.status.state,
        connection.endpoint,
        *((endpoint.interface, endpoint.role) if endpoint else ("", "")),
        ",".join(connection.ingress_subnets),
    ]


def _endpoint_rows(offer: OfferInfo) -> list[list[str]]:
    endpoints = sorted(offer.endpoints.values(), key=lambda each: natural_order(each.name))
    return [[each.name, each.interface, each.role] for each in endpoints] or [["-", "", ""]]


def _beside(own: Sequence[object], rows: Sequence[Sequence[object]]) -> Iterator[list[object]]:
    for index, row in enumerate(rows):
        yield [*([""] * len(own) if index else own), *row]
