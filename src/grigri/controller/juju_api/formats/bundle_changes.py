"""A bundle as Juju's list of changes, which the client carries out one call at a time.

As in Juju, it is for an empty model: the client passes over what is there already. A unit is always
placed by the change that makes its machine, as python-libjuju cannot place one by another unit.
"""

from collections.abc import Mapping
from itertools import groupby

from grigri.domain.access import ADMIN
from grigri.domain.bases import parse_base
from grigri.domain.bundles.bundle import EVERYONE, Bundle, BundleApplication, MachineMap
from grigri.domain.bundles.difference import Difference, Mismatch, is_stated
from grigri.domain.bundles.matching import ModelContents
from grigri.domain.bundles.plan import plan_bundle
from grigri.domain.bundles.targets import Slot, Target, targets_of
from grigri.domain.documents import Json
from grigri.domain.errors import Unsupported, quoted

_NOT_FOLLOWED = "trust expose exposed_endpoints constraints options revision bindings storage"
_POSITIONS = {
    "addCharm": "charm series channel",
    "addRelation": "endpoint1 endpoint2",
    "addUnit": "application to",
    "consumeOffer": "url application-name",
    "createOffer": "application endpoints offer-name",
    "deploy": "charm series application options constraints storage endpoint-bindings resources "
    "num-units channel",
    "expose": "application exposed-endpoints",
    "setAnnotations": "id entity-type annotations",
}


def changes_for(bundle: Bundle, bases: Mapping[str, str], default_base: str) -> list[Json]:
    """`bases` has each application's, for its machines."""
    _check_trust(bundle)
    changes = _Changes(bundle, bases)
    for name, url in bundle.saas.items():
        changes.names[name] = changes.add("consumeOffer", {"url": url, "application-name": name})
    for name in bundle.applications:
        changes.add_application(name)
    changes.add_machines_and_units(default_base)
    for pair in bundle.relations:
        changes.add_relation(*pair)
    return changes.listed


def check_can_follow(bundle: Bundle, difference: Difference) -> None:
    """Refuse what the client would pass over in an application that the model has already."""
    changed = (
        each for each in difference.mismatches if each.section == "applications" and each.path
    )
    for name, mismatches in groupby(changed, lambda each: each.name):
        if keys := _passed_over(bundle.applications[name], list(mismatches)):
            raise Unsupported(
                f"python-libjuju cannot change the {', '.join(keys)} of {quoted(name)}, "
                "which the model has already",
                cure="use 'grigri deploy'",
            )


def _passed_over(wanted: BundleApplication, mismatches: list[Mismatch]) -> list[str]:
    """The library can add and replace rules of exposure, but not remove them."""
    differs = {
        each.path[0]
        for each in mismatches
        if is_stated(wanted, each) and not (each.path[0].startswith("expose") and each.bundle)
    }
    return [key.replace("_", "-") for key in _NOT_FOLLOWED.split() if key in differs]


def _check_trust(bundle: Bundle) -> None:
    applications = bundle.applications
    untrusted = [name for name, each in applications.items() if "trust" in each.cleared]
    if untrusted and any(each.trust for each in applications.values()):
        raise Unsupported(
            f"python-libjuju trusts all of a bundle or none, and {quoted(untrusted[0])} "
            'says "trust: false"',
            cure="use 'grigri deploy'",
        )


class _Changes:
    """Clients sort by `requires` alone, so each change requires the one before it."""

    def __init__(self, bundle: Bundle, bases: Mapping[str, str]) -> None:
        self._bundle, self._bases = bundle, bases
        self.listed: list[Json] = []
        self.names: dict[str, str] = {}  # placeholders, by application
        self._machines: dict[str, str] = {}
        self._places: dict[Slot, tuple[str, str]] = {}  # a unit's machine, and that one's host

    def add(self, method: str, args: Json) -> str:
        """Returns the placeholder for what the change makes."""
        key = f"{method}-{len(self.listed)}"
        requires = [each["id"] for each in self.listed[-1:]]
        args = {name: value for name, value in args.items() if value not in (None, "")}
        self.listed.append({"id": key, "method": method, "args": args, "requires": requires})
        return f"${key}"

    def add_application(self, name: str) -> None:
        wanted = self._bundle.applications[name]
        source = {"series": parse_base(self._bases[name]).series, "channel": wanted.channel}
        charm = self.add("addCharm", source | {"charm": wanted.charm, "revision": wanted.revision})
        settings = {
            "charm": charm,
            "application": name,
            "num-units": 0,
            "options": {key: value for key, value in wanted.options.items() if value is not None},
            "constraints": wanted.constraints,
            "storage": wanted.storage,
            "endpoint-bindings": wanted.bindings,
            "resources": {key: int(x) for key, x in wanted.resources.items() if x.isdecimal()},
        }
        made = self.names[name] = self.add("deploy", source | settings)
        if wanted.exposed:
            endpoints = {
                endpoint: {"expose-to-cidrs": each.cidrs, "expose-to-spaces": each.spaces}
                for endpoint, each in wanted.exposed.items()
            }
            named = None if wanted.exposed == {"": EVERYONE} else endpoints
            self.add("expose", {"application": made, "exposed-endpoints": named})
        if wanted.annotations:
            about = {"id": made, "entity-type": "application"}
            self.add("setAnnotations", about | {"annotations": wanted.annotations})
        for offer, offered in wanted.offers.items():
            if wanted.acls.get(offer, {}).keys() - {ADMIN}:
                cause = f"python-libjuju cannot apply the acl of offer {quoted(offer)}"
                raise Unsupported(cause, cure="remove it, or use 'grigri deploy'")
            self.add(
                "createOffer", {"application": made, "endpoints": offered, "offer-name": offer}
            )

    def add_machines_and_units(self, default_base: str) -> None:
        targets = {name: targets_of(self._bundle, name) for name in self._bundle.applications}
        plan = plan_bundle(self._bundle, targets, ModelContents([], {}), MachineMap())
        tenants = {x.machine: slot.application for slot, x in reversed(plan.new_units.items())}
        for number in plan.new_machines:
            machine = self._bundle.machines[number]
            base = machine.base or self._bases.get(tenants.get(number, ""), default_base)
            self._machines[number] = self._add_machine(base, machine.constraints)
            if machine.annotations:
                about = {"id": self._machines[number], "entity-type": "machine"}
                self.add("setAnnotations", about | {"annotations": machine.annotations})
        followed = {target.beside for target in plan.new_units.values()}
        for slot, target in plan.new_units.items():
            to = self._place(slot, target) if target != Target() or slot in followed else None
            self.add("addUnit", {"application": self.names[slot.application], "to": to})

    def add_relation(self, first: str, second: str) -> None:
        ends = (end.partition(":") for end in (first, second))
        one, other = (self.names[name] + colon + endpoint for name, colon, endpoint in ends)
        self.add("addRelation", {"endpoint1": one, "endpoint2": other})

    def _place(self, slot: Slot, target: Target) -> str:
        base = self._bases[slot.application]
        constraints = self._bundle.applications[slot.application].constraints
        if target.beside:
            machine, host = self._places[target.beside]
        elif target.machine:
            machine = host = self._machines[target.machine]
        else:
            machine = host = self._add_machine(base, constraints)
        if target.container:
            machine = self._add_machine(base, constraints, target.container, host)
        self._places[slot] = machine, host
        return machine

    def _add_machine(self, base: str, constraints: str, kind: str = "", host: str = "") -> str:
        args = {"series": parse_base(base).series, "constraints": constraints}
        return self.add("addMachines", args | {"container-type": kind, "parent-id": host})


def with_positional_args(change: Json) -> Json:
    """A change in the older form, which has no place for a charm's revision."""
    method, args = change["method"], change["args"]
    if method == "addMachines":
        renamed = {"container-type": "containerType", "parent-id": "parentId"}
        return change | {"args": [{renamed.get(key, key): each for key, each in args.items()}]}
    absent = None if method in ("addUnit", "expose") else ""
    return change | {"args": [args.get(name, absent) for name in _POSITIONS[method].split()]}
