"""High availability: the controller's nodes, and how they show in its own model."""

import sqlalchemy as sa

from grigri.domain.errors import Conflict, Invalid, Unsupported, failing_to
from grigri.domain.names import natural_order
from grigri.operations.controller.node_machines import add_node_machines
from grigri.operations.models.models import CONTROLLER_MODEL
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.controller import Controller
from grigri.store.records.machines import Machine
from grigri.store.records.models import Counter, Model
from grigri.store.records.nodes import Node, Presence
from grigri.store.tables import columns
from grigri.store.transaction import Transaction
from grigri.wire.nodes import EnableHa, HaStatus, ListNodes, NodeInfo, NodeList

MAX_NODES = 7
_USUAL_NODES = 3
_MOVE = (
    "move it to PostgreSQL first: run 'grigri create-backup --filename move.backup', "
    "then 'grigri restore-backup move.backup --database URL'"
)


def lock_nodes(scope: Transaction) -> dict[str, Node]:
    scope.session.connection.execute(sa.select(columns(Controller).uuid).with_for_update())
    return {node.id: node for node in scope.find(Node)}


@route(access="login", writes=False)
def list_nodes(scope: ControllerScope, _request: ListNodes) -> NodeList:
    instances = _instances(_own_model(scope))
    if nodes := _described(scope, instances):
        return NodeList(nodes)
    # On SQLite no node has a record, and the one node is that which answers.
    return NodeList(
        tuple(
            NodeInfo(name, "ha-enabled", True, (), scope.context.pid, instance)
            for name, instance in instances.items()
        )
    )


@route(access="superuser", writes=True)
def enable_ha(scope: ControllerScope, request: EnableHa) -> NodeList:
    with failing_to("enable high availability"):
        if scope.session.connection.dialect.name == "sqlite":
            raise Unsupported("the controller's store is SQLite, which serves one node", cure=_MOVE)
        model = _own_model(scope)
        if model is None or model.record.life != "alive":
            raise Conflict("the controller is being destroyed")
        nodes = lock_nodes(scope)
        count = _checked_count(request.count, len(nodes)) - len(nodes)
        reserve_first_number(model)
        add = add_node_machines if request.on_machines else _add_processes
        added = add(model, request, count)
    return NodeList(_described(model, _instances(model)), tuple(added), model.record.uuid)


def reserve_first_number(model: ModelScope) -> None:
    """No machine may take the number of a first node that is on none."""
    if model.get(Counter, "machine") is None:
        model.next_number("machine")


def delete_node(model: ModelScope, machine: Machine, *, force: bool) -> None:
    """Make an ordinary machine of one whose node is lost, or never came."""
    nodes = lock_nodes(model)
    others = [node for node in nodes.values() if node.id != machine.id and node.fence]
    if not others:
        cure = "'grigri destroy-controller' destroys it, with every model and its data"
        raise Conflict("the controller runs on it", cure=cure)
    if model.exists(Presence, node=machine.id):
        raise Conflict(
            "a node of the controller is serving on it",
            cure="stop the machine or its grigri-controller.service; then --force destroys it",
        )
    if not force:
        raise Conflict("it is one of the controller's nodes", cure="add --force to destroy it")
    model.delete_where(Node, id=machine.id)
    model.update(machine, runs_controller=False)


def _own_model(scope: ControllerScope) -> ModelScope | None:
    """It goes before the controller does."""
    return next(map(scope.model, scope.pluck(Model, lambda m: m.uuid, name=CONTROLLER_MODEL)), None)


def _checked_count(asked: int, present: int) -> int:
    if asked < 0 or (asked and not asked % 2):
        raise Invalid(f"the number of controllers must be odd and positive, not {asked}")
    if asked > MAX_NODES:
        raise Invalid(f"the number of controllers is past the limit of {MAX_NODES}")
    if 0 < asked < present:
        raise Invalid(f"it has {present} nodes, and their number cannot be reduced")
    return asked or max(present | 1, _USUAL_NODES)


def _add_processes(model: ModelScope, request: EnableHa, count: int) -> list[str]:
    if request.to or request.constraints:
        flag = "--to" if request.to else "--constraints"
        raise Invalid(f"{flag} is for machines, and this controller's nodes are processes")
    if model.exists(Machine, runs_controller=True):
        raise Invalid("this controller's nodes are machines, not processes")
    names = [str(model.next_number("machine")) for _ in range(count)]
    model.insert_all([Node(name, model.now) for name in names])
    return names


def _instances(model: ModelScope | None) -> dict[str, str]:
    """By node, for those that have a machine."""
    found = (
        model.pluck(Machine, lambda m: (m.id, m.instance_id), runs_controller=True) if model else []
    )
    return {name: instance or "" for name, instance in found}


def _described(store: Transaction, instances: dict[str, str]) -> tuple[NodeInfo, ...]:
    present = set(store.pluck(Presence, lambda p: p.node))

    def describe(node: Node) -> NodeInfo:
        absent: HaStatus = "down, lost connection" if node.fence else "ha-pending"
        is_up = node.id in present
        return NodeInfo(
            node.id,
            "ha-enabled" if is_up else absent,
            node.on_machine or node.id in instances,
            node.addresses,
            node.pid if is_up else 0,
            instances.get(node.id, ""),
        )

    return tuple(map(describe, sorted(store.find(Node), key=lambda node: natural_order(node.id))))


def nodes_fingerprint(store: Transaction) -> int:
    """It rises whenever a node starts, which is when its addresses can change."""
    fences = store.pluck(Node, lambda n: n.fence)
    return max(fences) if len(fences) > 1 else 0


def announce_nodes(model: ModelScope) -> None:
    """One has come or gone, which is news to whoever watches the controller's model."""
    if nodes_in_status(model):
        model.raise_revision()


def nodes_in_status(model: ModelScope) -> tuple[NodeInfo, ...]:
    """The controller's own model shows them, where there are several."""
    nodes = _described(model, _instances(model)) if model.record.name == CONTROLLER_MODEL else ()
    return nodes if len(nodes) > 1 else ()
