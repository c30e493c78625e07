"""The controller's roster of nodes, and how they show in its own model."""

from typing import Any

import sqlalchemy as sa

from grigri import JUJU_VERSION
from grigri.domain.errors import Invalid, Unsupported, failing_to
from grigri.domain.names import natural_order
from grigri.operations.models import CONTROLLER_MODEL
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.controller import Controller
from grigri.store.records.models import Counter, Model
from grigri.store.records.nodes import Node, Presence
from grigri.store.tables import columns
from grigri.store.transaction import Transaction
from grigri.wire.nodes import EnableHa, HaStatus, ListNodes, NodeInfo, Roster
from grigri.wire.requests import Document

FIRST_NODE = "0"
MAX_NODES = 7
_USUAL_NODES = 3
_MOVE = (
    "move it to PostgreSQL first: run 'grigri create-backup --filename move.backup', "
    "then 'grigri restore-backup move.backup --database URL'"
)


def lock_roster(scope: ControllerScope) -> dict[str, Node]:
    scope.session.connection.execute(sa.select(columns(Controller).uuid).with_for_update())
    return {node.id: node for node in scope.find(Node)}


def list_nodes(scope: ControllerScope, _request: ListNodes) -> Roster:
    return Roster(_described(scope))


def enable_ha(scope: ControllerScope, request: EnableHa) -> Roster:
    with failing_to("enable high availability"):
        if scope.session.connection.dialect.name == "sqlite":
            raise Unsupported("the controller's store is SQLite, which serves one node", cure=_MOVE)
        nodes = lock_roster(scope)
        wanted = _checked_count(request.count, len(nodes))
        model = scope.model(scope.pluck(Model, "uuid", name=CONTROLLER_MODEL)[0])
        added = _add_processes(model, request, wanted - len(nodes))
    return Roster(_described(scope), tuple(added))


def _checked_count(asked: int, present: int) -> int:
    if asked < 0 or (asked and not asked % 2):
        raise Invalid(f"the number of controllers must be odd and positive, not {asked}")
    if asked > MAX_NODES:
        raise Invalid(f"the number of controllers is past the limit of {MAX_NODES}")
    if 0 < asked < present:
        raise Invalid(f"it has {present} nodes, and their number cannot be reduced")
    return asked or max(present, _USUAL_NODES)


def _add_processes(model: ModelScope, request: EnableHa, count: int) -> list[str]:
    if request.to or request.constraints:
        flag = "--to" if request.to else "--constraints"
        raise Invalid(f"{flag} is for machines, and this controller's nodes are processes")
    if model.get(Counter, "machine") is None:
        model.next_number("machine")  # the first node's
    names = [str(model.next_number("machine")) for _ in range(count)]
    model.insert_all([Node(name, model.now) for name in names])
    return names


def _described(store: Transaction) -> tuple[NodeInfo, ...]:
    present = set(store.pluck(Presence, "node"))

    def describe(node: Node) -> NodeInfo:
        if node.id in present:
            return NodeInfo(node.id, "ha-enabled", node.on_machine, node.addresses, node.pid)
        status: HaStatus = "down, lost connection" if node.fence else "ha-pending"
        return NodeInfo(node.id, status, node.on_machine, node.addresses, 0)

    return tuple(map(describe, sorted(store.find(Node), key=lambda node: natural_order(node.id))))


def roster_mark(store: Transaction) -> int:
    """It rises whenever a node starts, which is when its addresses can change."""
    fences = store.pluck(Node, "fence")
    return max(fences) if len(fences) > 1 else 0


def show_nodes(model: ModelScope, machines: dict[str, Any]) -> None:
    """As in Juju, each node is a machine of the controller's model, even if it is a process."""
    nodes = _described(model) if model.record.name == CONTROLLER_MODEL else ()
    for node in nodes if len(nodes) > 1 else ():
        if node.id not in machines and node.on_machine:
            continue
        entry = machines.setdefault(node.id, _as_machine(node, model.one(Node, node.id).since))
        vote = "adding-vote" if node.status == "ha-pending" else "has-vote"
        entry |= {"controller-member-status": vote, "ha-status": node.status}


def _as_machine(node: NodeInfo, since: float) -> Document:
    cure = "run 'grigri enable-ha' to start it"
    state, instance, message = {
        "ha-enabled": ("started", "running", f"process {node.pid}"),
        "ha-pending": ("pending", "pending", f"its process has not started; {cure}"),
        "down, lost connection": ("down", "stopped", f"its process is silent; {cure}"),
    }[node.status]
    status = {"current": state, "since": since, "version": JUJU_VERSION}
    address = node.addresses[-1].rpartition(":")[0] if node.addresses else ""
    return {
        "juju-status": status if node.pid else status | {"message": message},
        **({"dns-name": address, "ip-addresses": [address]} if address else {}),
        "instance-id": f"node-{node.id}",
        "machine-status": {"current": instance, "message": message, "since": since},
    }
