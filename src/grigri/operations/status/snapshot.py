"""Status: the one place where a model's snapshot is built, with one query for each kind."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from grigri import JUJU_VERSION
from grigri.domain.constraints import Constraints
from grigri.domain.names import natural_order
from grigri.domain.network import NetworkInterface
from grigri.domain.relations import End
from grigri.domain.spaces import ALPHA, spaces_by_address
from grigri.domain.status import StatusInfo
from grigri.operations.applications.resources import asked_base
from grigri.operations.controller.nodes import nodes_in_status
from grigri.operations.derived_status import (
    agent_status,
    application_status,
    relation_status,
    workload_status,
)
from grigri.operations.job_failures import failures_to_show, wait_summary, waiting_jobs
from grigri.operations.models.models import CONTROLLER_MODEL, model_status
from grigri.operations.networking.spaces import bindings_of, spaces_by_subnet
from grigri.operations.offers.lookup import ActiveOffer, active_offers, saas_status
from grigri.operations.rollouts.progress import rollout_status
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.status.selection import select
from grigri.operations.storage.views import describe_storage
from grigri.store.records.applications import Application, Unit
from grigri.store.records.charms import Charm
from grigri.store.records.machines import Machine
from grigri.store.records.nodes import Node
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation, Side
from grigri.store.records.rollouts import Rollout
from grigri.wire.nodes import NodeInfo
from grigri.wire.snapshot import (
    ApplicationStatus,
    CharmSummary,
    InterfaceStatus,
    MachineStatus,
    ModelSnapshot,
    ModelStatus,
    OfferStatus,
    ReadSnapshot,
    RelatedApplication,
    RelationStatus,
    RemoteApplicationStatus,
    UnitStatus,
    Vote,
)

_K = TypeVar("_K")
_T = TypeVar("_T")


@route(access="read", writes=False)
def read_snapshot(model: ModelScope, request: ReadSnapshot) -> ModelSnapshot:
    records = _Records(model, asked_bases=request.asked_bases)
    machines = _machines(model, list(records.machines.values()))
    whole = ModelSnapshot(
        revision=model.revision,
        time=model.now,
        model=_model(model),
        machines=_with_nodes(model, machines),
        applications={name: records.application(a) for name, a in records.applications.items()},
        units=records.all_units(),
        relations=records.relations(),
        remote_applications={name: records.remote(each) for name, each in records.saas.items()},
        offers=_in_order({active.offer.name: _offer(active) for active in active_offers(model)}),
        storage=describe_storage(model),
    )
    return select(whole, request.selectors) if request.selectors else whole


def _in_order(by_name: dict[str, _T]) -> dict[str, _T]:
    return {name: by_name[name] for name in sorted(by_name, key=natural_order)}


def _grouped(items: Iterable[_T], key: Callable[[_T], _K]) -> defaultdict[_K, list[_T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _model(model: ModelScope) -> ModelStatus:
    record, cloud = model.record, model.cloud_binding.spec
    return ModelStatus(
        name=record.name,
        uuid=record.uuid,
        owner=record.owner,
        life=record.life,
        status=_with_job_notes(model, model_status(model)),
        controller=model.controller.name,
        controller_uuid=model.controller.uuid,
        cloud=cloud.name,
        region=cloud.region,
        version=JUJU_VERSION,
        constraints=record.constraints,
        is_controller=record.name == CONTROLLER_MODEL,
    )


def _with_job_notes(model: ModelScope, status: StatusInfo) -> StatusInfo:
    notes = [each.message for each in failures_to_show(model)]
    notes += map(wait_summary, waiting_jobs(model))
    if not notes:
        return status
    more = f"and {len(notes) - 1} more" if notes[1:] else ""
    parts = status.message, notes[0], more
    return replace(status, message="; ".join(filter(None, parts)))


class _Records:
    """A model's records, read once and indexed, so that no unit costs a query."""

    def __init__(self, model: ModelScope, *, asked_bases: bool) -> None:
        self._model, self._asked_bases = model, asked_bases
        self.machines = _in_order({each.id: each for each in model.find(Machine)})
        self.applications = _in_order({a.name: a for a in model.find(Application, remote=False)})
        self.saas = _in_order({each.name: each for each in model.find(Saas)})
        self._rollouts = {each.application: rollout_status(each) for each in model.find(Rollout)}
        self._shown = self.applications.keys() | self.saas.keys()
        by_number = sorted(model.find(Unit), key=lambda unit: (len(unit.name), unit.name))
        self._units_of = _grouped(by_number, lambda unit: unit.application)
        self._units = [unit for name in self.applications for unit in self._units_of[name]]
        self._workloads = {
            unit.name: workload_status(unit, self.machines[unit.machine]) for unit in self._units
        }
        sides = sorted(model.find(Side), key=lambda side: (side.endpoint.name, side.remote))
        self._sides_of = _grouped(sides, lambda side: side.application)
        self._sides_in = _grouped(sides, lambda side: side.relation)

    def application(self, application: Application) -> ApplicationStatus:
        charm = self._model.charm(application.charm)
        units, sides = self._units_of[application.name], self._sides_of[application.name]
        workloads = (self._workloads[unit.name] for unit in units)
        principals = {side.remote for side in sides if side.endpoint.scope == "container"}
        asked = asked_base(self._model, application) if self._asked_bases else None
        return ApplicationStatus(
            name=application.name,
            life=application.life,
            status=application_status(application, workloads),
            charm=_charm(charm),
            base=application.base,
            constraints=application.constraints,
            exposed=application.exposed,
            bindings=bindings_of(self._model, application),
            relations=self._related(application.name),
            units=tuple(unit.name for unit in units if not unit.principal),
            channel=application.channel,
            workload_version=application.workload_version,
            subordinate=charm.meta.subordinate,
            subordinate_to=tuple(sorted(principals)) if charm.meta.subordinate else (),
            asked_base=None if asked == application.base else asked,
            rollout=self._rollouts.get(application.name),
        )

    def remote(self, saas: Saas) -> RemoteApplicationStatus:
        application = self._model.one(Application, saas.name)
        return RemoteApplicationStatus(
            name=saas.name,
            life=application.life,
            status=saas_status(self._model, saas),
            url=saas.url,
            endpoints=self._model.meta(application).endpoints,
            relations=self._related(saas.name),
        )

    def _related(self, application: str) -> dict[str, list[RelatedApplication]]:
        """As in Juju, an offer's consumers are left to `offers`."""
        sides = (side for side in self._sides_of[application] if side.remote in self._shown)
        by_endpoint = _grouped(sides, lambda side: side.endpoint.name)
        return {
            name: [RelatedApplication(s.remote, s.endpoint.interface, s.endpoint.scope) for s in on]
            for name, on in by_endpoint.items()
        }

    def all_units(self) -> dict[str, UnitStatus]:
        addresses = {m.id: (m.public_address, m.private_address) for m in self.machines.values()}
        subordinates: dict[str | None, tuple[str, ...]] = {
            principal: tuple(unit.name for unit in units)
            for principal, units in _grouped(self._units, lambda unit: unit.principal).items()
        }
        return {
            unit.name: self._unit(unit, *addresses[unit.machine], subordinates.get(unit.name, ()))
            for unit in self._units
        }

    def _unit(
        self, unit: Unit, public: str, private: str, subordinates: tuple[str, ...]
    ) -> UnitStatus:
        workload = self._workloads[unit.name]
        return UnitStatus(
            name=unit.name,
            application=unit.application,
            life=unit.life,
            workload=workload,
            agent=agent_status(unit, self.machines[unit.machine]),
            machine=unit.machine,
            public_address=public,
            private_address=private,
            ports=tuple(dict.fromkeys(each.ports for each in unit.ports)) if unit.ports else (),
            leader=self.applications[unit.application].leader == unit.name,
            charm=unit.charm,
            workload_version=unit.workload_version,
            principal=unit.principal or "",
            subordinates=subordinates,
            failed_for=self._failed_for(unit) if workload.state == "error" else "",
        )

    def _failed_for(self, unit: Unit) -> str:
        if unit.failure is None or unit.failure.relation is None:
            return ""
        ends = self._ends(unit.failure.relation)
        return next((str(end) for end in ends if end.application != unit.application), "")

    def relations(self) -> list[RelationStatus]:
        relations = map(self._relation, self._model.find(Relation))
        return sorted(relations, key=lambda each: (str(each.provider), str(each.requirer)))

    def _relation(self, relation: Relation) -> RelationStatus:
        status = relation_status(self._model, relation)
        ends = self._ends(relation.id)
        return RelationStatus(relation.id, relation.key, relation.life, status, ends)

    def _ends(self, relation: int) -> tuple[End, ...]:
        sides = sorted(self._sides_in[relation], key=lambda side: side.endpoint.role != "requirer")
        return tuple(End(side.application, side.endpoint) for side in sides)


def _charm(charm: Charm) -> CharmSummary:
    """As in Juju, its name is the one in its URL."""
    name = charm.url.partition(":")[2].rpartition("/")[2].rpartition("-")[0]
    return CharmSummary(charm.url, name, charm.revision, charm.meta.version)


def _offer(active: ActiveOffer) -> OfferStatus:
    relations = [relation for _, _, relation in active.connections()]
    return OfferStatus(
        name=active.offer.name,
        application=active.application.name,
        charm=_charm(active.charm),
        endpoints=active.endpoints,
        connections=len(relations),
        active_connections=sum(r.life == "alive" and not r.suspension for r in relations),
    )


def _machines(model: ModelScope, machines: list[Machine]) -> dict[str, MachineStatus]:
    spaces, children = spaces_by_subnet(model), _grouped(machines, lambda each: each.parent)
    return {each.id: _machine(each, children[each.id], spaces) for each in machines}


def _machine(machine: Machine, containers: list[Machine], spaces: dict[str, str]) -> MachineStatus:
    return MachineStatus(
        id=machine.id,
        life=machine.life,
        agent=machine.status,
        agent_version=JUJU_VERSION if machine.hostname else "",
        agent_release=machine.agent_release,
        instance=machine.instance_status,
        instance_id=machine.instance_id or "",
        addresses=tuple(machine.addresses),
        interfaces={name: _interface(each, spaces) for name, each in machine.interfaces.items()},
        hardware=machine.hardware,
        constraints=machine.constraints,
        hostname=machine.hostname,
        base=machine.base,
        asked_base=machine.asked_base,
        host=machine.parent or "",
        containers=tuple(each.id for each in containers),
        vote="has-vote" if machine.runs_controller else "",
    )


def _interface(interface: NetworkInterface, spaces: dict[str, str]) -> InterfaceStatus:
    held = spaces_by_address([interface], spaces) if spaces else {}
    addresses = tuple(address.partition("/")[0] for address in interface.addresses)
    space = next(iter(held.values()), ALPHA)
    return InterfaceStatus(
        interface.mac_address, addresses, space, interface.is_up, interface.gateway
    )


def _with_nodes(model: ModelScope, machines: dict[str, MachineStatus]) -> dict[str, MachineStatus]:
    """As in Juju, each node is a machine of the controller's model, even if it is a process."""
    if not (nodes := nodes_in_status(model)):
        return machines
    shown = dict(machines)
    for node in nodes:
        if node.id in machines or not node.on_machine:
            machine = machines.get(node.id) or _process(node, model.one(Node, node.id).since)
            vote: Vote = "adding-vote" if node.status == "ha-pending" else "has-vote"
            shown[node.id] = replace(machine, vote=vote, ha_status=node.status)
    return _in_order(shown)


def _process(node: NodeInfo, since: float) -> MachineStatus:
    cure = "run 'grigri enable-ha' to start it"
    agent, instance, message = {
        "ha-enabled": ("started", "running", f"process {node.pid}"),
        "ha-pending": ("pending", "pending", f"its process has not started; {cure}"),
        "down, lost connection": ("down", "stopped", f"its process is silent; {cure}"),
    }[node.status]
    return MachineStatus(
        id=node.id,
        life="alive",
        agent=StatusInfo(agent, "" if node.pid else message, since),
        agent_version=JUJU_VERSION,
        instance=StatusInfo(instance, message, since),
        instance_id=f"node-{node.id}",
        addresses=tuple(address.rpartition(":")[0] for address in node.addresses[-1:]),
        interfaces={},
        hardware={},
        constraints=Constraints(),
    )
