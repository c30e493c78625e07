"""Juju's FullStatus, from the entities that watchers get, so that the two always agree."""

from collections import defaultdict

from grigri.controller.juju_api.formats.bases import base_document
from grigri.controller.juju_api.formats.tags import tag
from grigri.domain.ports import PortRange
from grigri.wire.entities import Entities
from grigri.wire.requests import Document


def full_status(entities: Entities) -> Document:
    [model] = entities["model"].values()
    units, relations = _units(entities), list(entities["relation"].values())
    related = _related(relations)
    return {
        "model": {
            "name": model["name"],
            "type": model["type"],
            "cloud-tag": tag("cloud", model["cloud"]),
            "region": model["cloud-region"],
            "version": model["version"],
            "available-version": "",
            "model-status": _detailed(model["status"]),
            "sla": model["sla"]["level"],
        },
        "machines": _machines(entities["machine"]),
        "applications": {
            name: _application(each, entities) | {"units": units[name], "relations": related[name]}
            for name, each in entities["application"].items()
        },
        "remote-applications": {
            name: _remote(each) | {"relations": related[name]}
            for name, each in entities["remoteApplication"].items()
        },
        "offers": {name: _offer(each) for name, each in entities["applicationOffer"].items()},
        "relations": [_relation(each, entities["application"]) for each in relations],
        "branches": {},
    }


def remote_endpoints(endpoints: Document) -> list[Document]:
    return [{"name": name, "limit": 0, **each} for name, each in endpoints.items()]


def _detailed(info: Document, life: str = "alive") -> Document:
    return {
        "status": info["current"],
        "info": info["message"],
        "since": info["since"],
        "version": info["version"],
        "data": {},
        "kind": "",
        "life": _unless_alive(life),
    }


def _unless_alive(life: str) -> str:
    return "" if life == "alive" else life


def _machines(machines: dict[str, Document]) -> Document:
    hosts: Document = {}
    for name, machine in machines.items():  # A host comes before its containers.
        holder = hosts[name.partition("/")[0]]["containers"] if "/" in name else hosts
        holder[name] = _machine(machine)
    return hosts


def _machine(machine: Document) -> Document:
    addresses = [each["value"] for each in machine["addresses"]]
    same = "id hostname constraints hardware jobs network-interfaces has-vote wants-vote"
    return {key: machine[key] for key in same.split()} | {
        "agent-status": _detailed(machine["agent-status"], machine["life"]),
        "instance-status": _detailed(machine["instance-status"]),
        "instance-id": machine["instance-id"] or "pending",
        "dns-name": next(iter(addresses), ""),
        "ip-addresses": addresses,
        "base": base_document(machine["base"]),
        "containers": {},
    }


def _application(application: Document, entities: Entities) -> Document:
    url = application["charm-url"]
    same = "charm-channel exposed exposed-endpoints workload-version endpoint-bindings"
    return {key: application[key] for key in same.split()} | {
        "charm": url,
        "charm-rev": int(url.rpartition("-")[2]),
        "charm-version": entities["charm"][url]["charm-version"],
        "base": base_document(application["base"]),
        "life": _unless_alive(application["life"]),
        "status": _detailed(application["status"]),
        "subordinate-to": _principals(application, entities["relation"]),
        "can-upgrade-to": "",
    }


def _principals(application: Document, relations: dict[str, Document]) -> list[str]:
    if not application["subordinate"]:
        return []
    principals: set[str] = set()
    for relation in relations.values():
        ends = relation["endpoints"]
        names = {each["application-name"] for each in ends}
        if application["name"] in names and ends[0]["relation"]["scope"] == "container":
            principals |= names - {application["name"]}
    return sorted(principals)


def _units(entities: Entities) -> defaultdict[str, Document]:
    """By application, each principal with its subordinates inside."""
    shown = {
        name: _unit(unit, entities["application"][unit["application"]])
        for name, unit in entities["unit"].items()
    }
    grouped: defaultdict[str, Document] = defaultdict(dict)
    for name, unit in entities["unit"].items():
        principal = unit["principal"]
        holder = shown[principal]["subordinates"] if principal else grouped[unit["application"]]
        holder[name] = shown[name]
    return grouped


def _unit(unit: Document, application: Document) -> Document:
    ranges = (PortRange(r["protocol"], r["from-port"], r["to-port"]) for r in unit["port-ranges"])
    return {
        "agent-status": _detailed(unit["agent-status"], unit["life"]),
        "workload-status": _detailed(unit["workload-status"]),
        "workload-version": unit["workload-version"],
        "machine": unit["machine-id"],
        "opened-ports": [str(each) for each in ranges],
        "public-address": unit["public-address"],
        "charm": "" if unit["charm-url"] == application["charm-url"] else unit["charm-url"],
        "leader": unit["leader"],
        "subordinates": {},
    }


def _related(relations: list[Document]) -> defaultdict[str, dict[str, list[str]]]:
    """By application and endpoint, the applications on the other side."""
    related: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for ends in (relation["endpoints"] for relation in relations):
        for end, other in zip(ends, reversed(ends), strict=True):
            others = related[end["application-name"]].setdefault(end["relation"]["name"], [])
            others.append(other["application-name"])
    return related


def _relation(relation: Document, applications: dict[str, Document]) -> Document:
    ends = relation["endpoints"]
    reason = relation.get("suspended", "")
    state = "broken" if relation["life"] != "alive" else "suspended" if reason else "joined"
    return {
        "id": relation["id"],
        "key": relation["key"],
        "interface": ends[0]["relation"]["interface"],
        "scope": ends[0]["relation"]["scope"],
        "endpoints": [
            {
                "application": (name := end["application-name"]),
                "name": end["relation"]["name"],
                "role": end["relation"]["role"],
                "subordinate": applications.get(name, {}).get("subordinate", False),
            }
            for end in ends
        ],
        "status": {"status": state, "info": reason, "since": relation["since"]},
    }


def _remote(remote: Document) -> Document:
    return {
        "offer-url": remote["offer-url"],
        "offer-name": remote["offer-url"].rpartition(".")[2],
        "endpoints": remote_endpoints(remote["endpoints"]),
        "life": _unless_alive(remote["life"]),
        "status": _detailed(remote["status"]),
    }


def _offer(offer: Document) -> Document:
    same = "offer-name application-name active-connected-count total-connected-count"
    return {key: offer[key] for key in same.split()} | {
        "charm": offer["charm-url"],
        "endpoints": {each["name"]: each for each in remote_endpoints(offer["endpoints"])},
    }
