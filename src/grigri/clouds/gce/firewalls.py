"""VPC firewall rules: one that lets a model's machines reach each other, and each machine's own.

A rule takes no labels, so its description says whose it is. It is named for its content and never
edited: new ones are made before old ones go, so a port that stays open is never shut.
"""

import contextlib
import hashlib
import json
import threading
from collections import defaultdict
from collections.abc import Callable, Collection

from grigri.clouds import tags
from grigri.clouds.gce.api import Api, Json
from grigri.clouds.gce.failures import Exists
from grigri.domain.ports import IngressRule, PortRange


def machine_tag(token: str) -> str:
    return f"grigri-{token}"


def model_tag(model_uuid: str) -> str:
    return f"grigri-model-{model_uuid}"


class Firewalls:
    def __init__(self, api: Api, controller: str, instances: Callable[[], list[Json]]) -> None:
        self._api = api
        self._owner = f"{tags.CONTROLLER}={controller} region={api.region}"
        self._instances = instances
        # Held so that a model's rule is not removed just as a new machine comes to rely on it.
        self._sharing = threading.Lock()

    def admit(self, model: str, token: str, network: str, rules: Collection[IngressRule]) -> None:
        """Make all that a new machine needs."""
        self._replace(model, token, network, rules)
        tag = model_tag(model)
        content = {"sourceTags": [tag], "allowed": [{"IPProtocol": "all"}]}
        shared = self._rule(tag, network, f"{tags.MODEL}={model}", content)
        with self._sharing:
            self._insert([shared])

    def set_ingress(self, token: str, rules: Collection[IngressRule]) -> None:
        for rule in self._own(token):
            return self._replace(_mark(rule, tags.MODEL), token, rule["network"], rules)
        for instance in self._instances():
            if instance["labels"].get(tags.TOKEN) == token:
                network = instance["networkInterfaces"][0]["network"]
                self._replace(instance["labels"][tags.MODEL], token, network, rules)
        return None

    def tidy(self, retired_tokens: Collection[str]) -> None:
        with self._sharing:
            rules = self._own()
            labels = [instance["labels"] for instance in self._instances()] if rules else []
            over = set(retired_tokens) - {each.get(tags.TOKEN) for each in labels}
            tokens = {_mark(rule, tags.TOKEN) for rule in rules} - over - {""}
            models = {each.get(tags.MODEL) for each in labels}
            models |= {_mark(r, tags.MODEL) for r in rules if _mark(r, tags.TOKEN) in tokens}
            spent = [
                rule
                for rule in rules
                if _mark(rule, tags.TOKEN) in over or _mark(rule, tags.MODEL) not in models
            ]
            self._api.delete("firewall", spent)

    def clear(self) -> None:
        self._api.delete("firewall", self._own())

    def _replace(
        self, model: str, token: str, network: str, rules: Collection[IngressRule]
    ) -> None:
        marks = f"{tags.MODEL}={model} {tags.TOKEN}={token}"
        made = [self._rule(machine_tag(token), network, marks, each) for each in _grouped(rules)]
        wanted = {rule["name"]: rule for rule in made}
        present = {rule["name"]: rule for rule in self._own(token)}
        self._insert([wanted[name] for name in wanted.keys() - present.keys()])
        self._api.delete("firewall", [present[name] for name in present.keys() - wanted.keys()])

    def _rule(self, target: str, network: str, marks: str, content: Json) -> Json:
        rule = content | {
            "description": f"{self._owner} {marks}",
            "network": network,
            "direction": "INGRESS",
            "targetTags": [target],
        }
        digest = hashlib.sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()
        return rule | {"name": f"{target}-{digest[:12]}"}

    def _insert(self, rules: list[Json]) -> None:
        for rule in rules:
            with contextlib.suppress(Exists):
                self._api.change("firewalls.insert", body=rule)

    def _own(self, token: str = "") -> list[Json]:
        """All of this controller's in the region, or one machine's."""
        listed = self._api.listed("firewalls", filter=f"name eq {machine_tag(token)}.*")
        return [
            each for each in listed if each.get("description", "").startswith(f"{self._owner} ")
        ]


def _mark(rule: Json, key: str) -> str:
    words = (word.partition("=") for word in rule["description"].split())
    return next((value for name, _, value in words if name == key), "")


def _grouped(rules: Collection[IngressRule]) -> list[Json]:
    """One rule for all the ranges that may reach the same ports. Instances have no IPv6."""
    ports: defaultdict[str, list[PortRange]] = defaultdict(list)
    for rule in sorted(set(rules)):
        if ":" not in rule.cidr:
            ports[rule.cidr].append(rule.ports)
    sources: defaultdict[tuple[PortRange, ...], list[str]] = defaultdict(list)
    for cidr in sorted(ports):
        sources[tuple(ports[cidr])].append(cidr)
    return [
        {"sourceRanges": cidrs, "allowed": [_allowed(each) for each in ranges]}
        for ranges, cidrs in sources.items()
    ]


def _allowed(ports: PortRange) -> Json:
    if ports.protocol == "icmp":
        return {"IPProtocol": "icmp"}
    return {"IPProtocol": ports.protocol, "ports": [str(ports).partition("/")[0]]}
