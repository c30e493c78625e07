"""Offers as Juju's tables. An offer's own cells fill only the first of its rows."""

from collections.abc import Iterator, Sequence
from typing import Any

from grigri.cli.render.table import table
from grigri.cli.render.text import abridged
from grigri.domain.names import natural_order

_ENDPOINT = ("Endpoint", "Interface", "Role")
Entry = dict[str, Any]


def in_order(entries: dict[str, Entry] | None) -> list[tuple[str, Entry]]:
    return sorted((entries or {}).items(), key=lambda item: natural_order(item[0]))


def connection_table(offers: dict[str, Entry]) -> str:
    rows: list[list[object]] = []
    for name, offer in in_order(offers):
        connections = [_connection_row(offer, each) for each in offer.get("connections", ())]
        rows += _beside([name], connections or [["-", *[""] * 6]])
    return table(("Offer", "User", "Relation ID", "Status", *_ENDPOINT, "Ingress subnets"), rows)


def summary_table(offers: dict[str, Entry]) -> str:
    rows: list[list[object]] = []
    for name, offer in in_order(offers):
        states = [each["status"]["current"] for each in offer.get("connections", ())]
        connected = f"{states.count('joined')}/{len(states)}"
        own = [name, offer["application"], offer["charm"], connected]
        rows += _beside([*own, offer["store"], offer["offer-url"]], _endpoint_rows(offer))
    return table(("Offer", "Application", "Charm", "Connected", "Store", "URL", *_ENDPOINT), rows)


def found_table(offers: dict[str, Entry]) -> str:
    rows = []
    for url, offer in offers.items():
        interfaces = sorted(f"{e['interface']}:{name}" for name, e in offer["endpoints"].items())
        rows.append([*url.split(":", 1), offer["access"], ", ".join(interfaces)])
    return table(("Store", "URL", "Access", "Interfaces"), rows)


def detail_table(offers: dict[str, Entry]) -> str:
    rows: list[list[object]] = []
    for url, offer in offers.items():
        own = [*url.split(":", 1), offer["access"], abridged(offer.get("description", "-"))]
        rows += _beside(own, _endpoint_rows(offer))
    return table(("Store", "URL", "Access", "Description", *_ENDPOINT), rows)


def _connection_row(offer: Entry, connection: Entry) -> list[object]:
    endpoint = offer.get("endpoints", {}).get(connection["endpoint"], {})
    return [
        connection["username"],
        connection["relation-id"],
        connection["status"]["current"],
        connection["endpoint"],
        endpoint.get("interface"),
        endpoint.get("role"),
        ",".join(connection.get("ingress-subnets", ())),
    ]


def _endpoint_rows(offer: Entry) -> list[list[str]]:
    rows = [[name, e["interface"], e["role"]] for name, e in in_order(offer.get("endpoints"))]
    return rows or [["-", "", ""]]


def _beside(own: Sequence[object], rows: Sequence[Sequence[object]]) -> Iterator[list[object]]:
    for index, row in enumerate(rows):
        yield [*([""] * len(own) if index else own), *row]
