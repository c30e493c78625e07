"""What each machine's firewall should let in. Whatever changes that schedules a `firewall` job."""

from collections.abc import Iterable, Mapping
from typing import Any

from grigri.domain.ingress import IngressRule, ingress_rules, rules_for
from grigri.domain.ports import PortRange
from grigri.operations.scope import ModelScope
from grigri.operations.spaces import subnets_by_space
from grigri.store.records.applications import Application, Unit
from grigri.store.records.machines import Machine
from grigri.wire.hosting import API_PORT

_SSH = PortRange("tcp", 22, 22)
_API = PortRange("tcp", API_PORT, API_PORT)


def standing_ingress(config: Mapping[str, Any], *, runs_controller: bool) -> set[IngressRule]:
    """What a machine lets in whatever its units are."""
    rules = rules_for(_SSH, filter(None, config["ssh-allow"].split(",")))
    return rules | rules_for(_API, ["0.0.0.0/0"] if runs_controller else [])


def ingress_of(model: ModelScope, machine: str) -> tuple[IngressRule, ...]:
    """As in Juju, the ports of units in containers are not among them."""
    runs_controller = model.exists(Machine, id=machine, runs_controller=True)
    rules = standing_ingress(model.config, runs_controller=runs_controller)
    for application, ports in model.pluck(Unit, "application ports", machine=machine):
        exposed = model.one(Application, application).exposed if ports else {}
        by_space = subnets_by_space(model) if any(e.spaces for e in exposed.values()) else {}
        rules |= ingress_rules(ports, exposed, by_space)
    return tuple(sorted(rules))


def firewalls_changed(model: ModelScope, machines: Iterable[str]) -> None:
    for machine in machines:
        if "/" not in machine:
            model.schedule("firewall", machine)


def ports_changed(model: ModelScope, unit: Unit) -> None:
    if model.one(Application, unit.application).exposed:
        firewalls_changed(model, [unit.machine])


def exposure_changed(model: ModelScope, application: str) -> None:
    units = model.pluck(Unit, "machine ports", application=application)
    firewalls_changed(model, {machine for machine, ports in units if ports})


def subnets_changed(model: ModelScope) -> None:
    for name, exposed in model.pluck(Application, "name exposed"):
        if any(each.spaces for each in exposed.values()):
            exposure_changed(model, name)
