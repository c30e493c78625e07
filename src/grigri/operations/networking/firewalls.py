"""Ingress rules for each machine. Whatever changes them schedules a `firewall` job."""

from collections.abc import Iterable, Mapping
from typing import Any

from grigri.domain.network import Exposure
from grigri.domain.ports import IngressRule, PortRange, ingress_rules, rules_for
from grigri.domain.spaces import ALPHA
from grigri.operations.networking.spaces import subnets_by_space
from grigri.operations.scope import ModelScope
from grigri.store.model import ModelTransaction
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.models import Space

FIREWALL = "its firewall rules"  # the subject of a machine's warning

_SSH = PortRange("tcp", 22, 22)


def manages_firewalls(config: Mapping[str, Any]) -> bool:
    return bool(config["firewall-mode"] != "none")


def base_ingress(config: Mapping[str, Any], *, api_port: int | None) -> set[IngressRule]:
    """What a machine lets in whatever its units are. It has a port if it runs the controller."""
    if not (manages_firewalls(config) or api_port):
        return set()
    rules = rules_for(_SSH, filter(None, config["ssh-allow"].split(",")))
    if api_port:
        rules |= rules_for(PortRange("tcp", api_port, api_port), ["0.0.0.0/0"])
    return rules


def ingress_of(model: ModelScope, machine: str) -> tuple[IngressRule, ...]:
    """As in Juju, the ports of units in containers are not among them."""
    runs_controller = model.exists(Machine, id=machine, runs_controller=True)
    rules = base_ingress(model.config, api_port=model.context.api_port if runs_controller else None)
    if not manages_firewalls(model.config):
        return tuple(sorted(rules))
    rows = model.pluck(Unit, lambda u: (u.application, u.ports), machine=machine)
    for application, ports in rows:
        exposed = model.one(Application, application).exposed if ports else {}
        rules |= ingress_rules(ports, exposed, _subnets_for(model, exposed))
    return tuple(sorted(rules))


def _subnets_for(model: ModelScope, exposed: Mapping[str, Exposure]) -> dict[str, tuple[str, ...]]:
    """Only alpha's take a reading of every machine."""
    if ALPHA in (spaces := _spaces_in(exposed)):
        return subnets_by_space(model)
    return {each.name: each.subnets for each in model.find(Space)} if spaces else {}


def _spaces_in(exposed: Mapping[str, Exposure]) -> set[str]:
    return {space for exposure in exposed.values() for space in exposure.spaces}


def firewalls_changed(model: ModelTransaction, machines: Iterable[str]) -> None:
    for machine in machines:
        if "/" not in machine:
            model.schedule("firewall", machine)


def ports_changed(model: ModelScope, unit: Unit) -> None:
    if manages_firewalls(model.config) and model.one(Application, unit.application).exposed:
        firewalls_changed(model, [unit.machine])


def exposure_changed(model: ModelScope, application: str) -> None:
    if not manages_firewalls(model.config):
        return  # The rules there are someone else's.
    units = model.pluck(Unit, lambda u: (u.machine, u.ports), application=application)
    firewalls_changed(model, {machine for machine, ports in units if ports})


def subnets_changed(model: ModelScope, *, only_alpha: bool = False) -> None:
    for name, exposed in model.pluck(Application, lambda a: (a.name, a.exposed)):
        if (spaces := _spaces_in(exposed)) and (ALPHA in spaces or not only_alpha):
            exposure_changed(model, name)
