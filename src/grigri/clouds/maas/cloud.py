"""The provider. All that it knows of a node is in MAAS, so it may be killed at any step.

A launch is three requests: allocate, annotate, deploy. A node that has had only the first or the
second is "incomplete", and the next launch with its token carries on with it. MAAS cannot refuse
a second allocation for one token, so launches are not idempotent.

MAAS agrees to a release before it has done it. If it then fails to power the node off, the node
goes back to the state that it had. So a node is listed for as long as it has our owner.
"""

import base64
import re
import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from grigri.clouds.addresses import reachable_addresses
from grigri.clouds.maas.allocations import Allocations
from grigri.clouds.maas.api import Api, Form, NodeConflict
from grigri.clouds.maas.documents import RELEASING, Node, Power, Status, describe
from grigri.clouds.maas.inventory import Inventory
from grigri.clouds.maas.selection import (
    Selection,
    default_arch,
    mismatch,
    select_machine,
    warnings_for,
)
from grigri.clouds.named_locks import NamedLocks
from grigri.clouds.protocol import (
    CloudContext,
    Instance,
    LaunchSpec,
    PassingFailure,
    PermanentFailure,
    ZoneFull,
)
from grigri.clouds.tags import launch_tags
from grigri.domain.bases import DEFAULT_BASE, Base, Runtime
from grigri.domain.cloud import CloudSpec, MachineWish
from grigri.domain.errors import GrigriError, failing_to
from grigri.retry import delays

# A refused allocation repeats the whole request before it says what was searched for.
_ECHO = re.compile(r'\[\(.*\)\] \(resolved to "(.*)"\)')
_CLEARING_SECONDS = 240.0
_MOST_RELEASES = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class MaasCloud:
    idempotent = False
    hosts_containers = False
    can_stop = True
    signals_shutdown = False  # A soft power-off is a hard one on all but IPMI.

    def __init__(self, spec: CloudSpec, context: CloudContext) -> None:
        self._spec = spec
        self._controller = context.controller_uuid
        self._locks = NamedLocks()

    def open(self) -> None:
        with failing_to("use MAAS"):
            self._allocations.listing()

    def check(self, wish: MachineWish) -> list[str]:
        self._select(wish)
        return warnings_for(wish.constraints)

    def zones(self, wish: MachineWish) -> Sequence[str]:
        return self._select(wish).zones

    def runtime(self, base: Base | None) -> Runtime:
        base = base or DEFAULT_BASE
        return Runtime(base, base.python, default_arch(self._inventory.images()))

    def controller_addresses(self, public: Sequence[str]) -> Sequence[str]:
        cure = "connect its host to the network of MAAS's nodes"
        return reachable_addresses(public, server=self._api.url.host, cure=cure)

    def launch(self, spec: LaunchSpec) -> Instance:
        with self._locks[spec.token]:
            held = self._allocations.of_launch(spec.token)
            node = next((each for each in held if each.status not in RELEASING), None)
            if node is None or node.status == Status.ALLOCATED:
                selection = self._select(spec)
                node = self._deploy(node or self._allocate(spec, selection), spec, selection)
        return describe(node, spec.token)

    def find(self, token: str) -> list[Instance]:
        return [describe(node, token) for node in self._allocations.of_launch(token)]

    def instances(self) -> list[Instance]:
        return [describe(node, token) for node, token in self._allocations.listing()]

    def release(self, instance_id: str, token: str | None = None) -> None:
        token = token or next((held for _, held in self._allocations.by_id(instance_id)), None)
        if token is None:
            return
        # MAAS has no conditional release: under the lock, ours cannot overtake one another.
        with self._locks[token]:
            for node, held in self._allocations.by_id(instance_id):
                if held == token:
                    self._release_node(node, token)

    def stop_instance(self, instance_id: str, token: str, *, force: bool = False) -> None:
        for node in self._deployed(instance_id, token):
            if self._query_power(node) == "on" and force:
                self._act(node, "power_off", {"stop_mode": "hard"})

    def start_instance(self, instance_id: str, token: str) -> None:
        for node in self._deployed(instance_id, token):
            if self._query_power(node) == "off":
                self._act(node, "power_on", {})

    def clear(self) -> None:
        """Waits for MAAS, but not for the hours that it may take to erase a disk.

        A node that MAAS will not take back, such as a locked one, does not hold up the rest.
        """
        deadline = time.monotonic() + _CLEARING_SECONDS
        waits = delays(_FIRST_PAUSE, _LONGEST_PAUSE)
        asked: Counter[str] = Counter()
        refusals: dict[str, GrigriError] = {}
        while left := [
            n for n in self._allocations.listing() if n[0].status != Status.DISK_ERASING
        ]:
            stuck = (n.status not in RELEASING and asked[n.fqdn] >= _MOST_RELEASES for n, _ in left)
            if all(stuck) or time.monotonic() > deadline:
                states = [f"{n.fqdn}: {refusals.get(n.fqdn, n.status_name)}" for n, _ in left]
                raise PassingFailure(f"cannot release {'; '.join(states)}")
            for node, token in left:
                if node.status not in RELEASING and asked[node.fqdn] < _MOST_RELEASES:
                    asked[node.fqdn] += 1
                    try:
                        self.release(node.system_id, token)
                    except GrigriError as refusal:
                        refusals[node.fqdn] = refusal
            time.sleep(next(waits))

    @cached_property
    def _api(self) -> Api:
        return Api(self._spec)

    @cached_property
    def _allocations(self) -> Allocations:
        return Allocations(self._api, self._controller)

    @cached_property
    def _inventory(self) -> Inventory:
        return Inventory(self._api)

    def _select(self, wish: MachineWish | LaunchSpec) -> Selection:
        return select_machine(self._inventory, wish.base, wish.constraints, wish.directive)

    def _allocate(self, spec: LaunchSpec, selection: Selection) -> Node:
        form = {
            **selection.filters,
            "zone": _zones(spec, selection),
            **self._allocations.mark(spec.token),
        }
        try:
            node = self._api.post("machines/", "allocate", form, Node)
        except NodeConflict as conflict:
            raise _shortage(_ECHO.sub(r"\1", conflict.cause), selection.node) from None
        self._allocations.note(node, spec.token)
        return node

    def _deployed(self, system_id: str, token: str) -> list[Node]:
        """To power on a node that is only allocated would deploy it."""
        held = self._allocations.by_id(system_id)
        return [node for node, its in held if its == token and node.status == Status.DEPLOYED]

    def _query_power(self, node: Node) -> str:
        """This also renews MAAS's record, and refuses a node that it could not power on again."""
        if node.locked:
            raise PermanentFailure(f"{node.hostname} is locked", cure="unlock it in MAAS")
        state = self._api.get(f"machines/{node.system_id}/", Power, op="query_power_state").state
        if state not in ("on", "off"):
            raise PermanentFailure(
                f"MAAS cannot control the power of {node.hostname}, whose state is {state}",
                cure="give it a power type with a working BMC",
            )
        return state

    def _release_node(self, node: Node, token: str) -> None:
        if node.locked:
            raise PermanentFailure(f"{node.hostname} is locked", cure="unlock it in MAAS")
        if node.status not in RELEASING:
            self._act(node, "release", {"comment": self._allocations.name(token)})

    def _deploy(self, node: Node, spec: LaunchSpec, selection: Selection) -> Node:
        if fault := mismatch(node, selection, spec.constraints, _zones(spec, selection)):
            self._release_node(node, spec.token)
            kind = PermanentFailure if selection.node else ZoneFull
            raise kind(f"MAAS allocated {node.fqdn}, which {fault}, so it is given back")
        form = {
            "distro_series": selection.distro_series,
            "user_data": base64.b64encode(spec.user_data.encode()).decode(),
            # MAAS allocates a free node that it is asked to deploy, as one released meanwhile is.
            **self._allocations.mark(spec.token),
        }
        notes = launch_tags(self._controller, spec)
        try:
            self._act(node, "set_workload_annotations", {_key(k): v for k, v in notes.items()})
            return self._act(node, "deploy", form)
        except NodeConflict as conflict:
            # It was released, or a killed controller's request got there first. A retry looks.
            raise PassingFailure(conflict.cause) from None

    def _act(self, node: Node, operation: str, form: Form) -> Node:
        return self._api.post(f"machines/{node.system_id}/", operation, form, Node)


def _zones(spec: LaunchSpec, selection: Selection) -> list[str]:
    return [spec.zone] if spec.zone else selection.zones


def _shortage(reason: str, named: Node | None) -> GrigriError:
    if named is None:
        return ZoneFull(reason)
    reason = f"{reason} ({named.hostname} is {named.status_name})"
    return PassingFailure(reason) if named.status in RELEASING else PermanentFailure(reason)


def _key(tag: str) -> str:
    """An annotation's key takes fewer characters than a resource tag's."""
    return re.sub(r"[^\w.-]", "_", tag)
