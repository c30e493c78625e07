"""Offers as Juju's tables. An offer's own cells fill only the first of its rows."""

from collections.abc import Iterator, Sequence

from grigri.cli.render.status_document import Entry, in_order, state
from grigri.cli.render.table import table
from grigri.cli.render.text import abridged

_ENDPOINT = ("Endpoint", "Interface", "Role")


def saas_table(consumed: dict[str, Entry], color: bool) -> str:
    """For status. Every offer is of this controller, which Juju calls the local store."""
    rows = [
        [name, state(saas, "application-status"), "local", saas["url"]]
        for name, saas in in_order(consumed)
    ]
    return table(("SAAS", "Status", "Store", "URL"), rows, states={"Status"}, color=color)


def offer_table(offers: dict[str, Entry], color: bool) -> str:
    """For status."""
    rows: list[list[object]] = []
    for name, offer in in_order(offers):
        charm, _, revision = offer["charm"].partition(":")[2].rpartition("/")[2].rpartition("-")
        counts = (offer.get(f"{kind}-connected-count", 0) for kind in ("active", "total"))
        own = [name, offer["application"], charm, revision, "/".join(map(str, counts))]
        rows += _beside(own, _endpoint_rows(offer))
    headers = ("Offer", "Application", "Charm", "Rev", "Connected", *_ENDPOINT)
    return table(headers, rows, color=color)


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
