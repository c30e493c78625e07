"""How a bundle differs from a model that is described as one, in the same terms.

A base, a channel, a revision, a resource, an offer's user or a machine's constraints that the
bundle leaves open is no difference.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product
from typing import Any, Literal

from grigri.domain.bundles.bundle import BundleApplication, BundleMachine
from grigri.domain.constraints import parse_constraints
from grigri.domain.frozen import frozen
from grigri.domain.network import Exposure
from grigri.domain.relations import parse_end
from grigri.domain.spaces import parse_cidrs

_Section = Literal["applications", "machines", "saas"]
_Relations = tuple[tuple[str, ...], ...]
# Values to compare, each as its path, the bundle's and the model's.
_Pairs = Iterator[tuple[tuple[str, ...], object, object]]


@frozen
class Mismatch:
    """One value that differs. If its path is empty, it is whether the entity is there at all."""

    section: _Section
    name: str
    path: tuple[str, ...]  # a field and any keys in it, like ("options", "port")
    bundle: Any
    model: Any

    @property
    def is_annotation(self) -> bool:
        return self.path[:1] == ("annotations",)


@frozen
class Difference:
    mismatches: tuple[Mismatch, ...] = ()
    relations_only_in_bundle: _Relations = ()
    relations_only_in_model: _Relations = ()


def presence_mismatches(
    section: _Section, ours: Collection[str], theirs: Collection[str]
) -> list[Mismatch]:
    names = sorted(set(ours).symmetric_difference(theirs))
    return [Mismatch(section, name, (), name in ours, name in theirs) for name in names]


def application_mismatches(
    name: str, ours: BundleApplication, theirs: BundleApplication
) -> list[Mismatch]:
    return _mismatches("applications", name, _application(ours, theirs))


def machine_mismatches(name: str, ours: BundleMachine, theirs: BundleMachine) -> list[Mismatch]:
    return _mismatches("machines", name, _machine(ours, theirs))


def relation_differences(
    ours: Sequence[Sequence[str]], theirs: Sequence[Sequence[str]]
) -> tuple[_Relations, _Relations]:
    """Those that only the bundle has, and those that only the model has."""
    written, held = ({tuple(sorted(pair)) for pair in pairs} for pairs in (ours, theirs))
    spellings = {pair: _spellings(pair) for pair in held}
    return (
        tuple(sorted(written.difference(*spellings.values()))),
        tuple(sorted(pair for pair in held if written.isdisjoint(spellings[pair]))),
    )


def is_stated(wanted: BundleApplication, mismatch: Mismatch) -> bool:
    """Whether the bundle gives that value, as opposed to leaving it out."""
    match mismatch.path:
        case ("trust" | "constraints" as key,):
            return bool(getattr(wanted, key)) or key in wanted.cleared
        case ("expose" | "exposed_endpoints", *_):
            return bool(wanted.exposed) or "expose" in wanted.cleared
        case ("options" | "annotations" | "bindings" | "storage" | "offers" as key, name):
            return name in getattr(wanted, key)
    return True


def exposure_entry(exposure: Exposure, separator: str) -> dict[str, list[str]]:
    lists = {"spaces": exposure.spaces, "cidrs": exposure.cidrs}
    return {separator.join(("expose", "to", k)): sorted(v) for k, v in lists.items() if v}


def in_order(exposure: Exposure) -> Exposure:
    """As a model would hold it."""
    return Exposure(parse_cidrs(exposure.cidrs), tuple(sorted(set(exposure.spaces))))


def _mismatches(section: _Section, name: str, pairs: _Pairs) -> list[Mismatch]:
    return [Mismatch(section, name, path, ours, held) for path, ours, held in pairs if ours != held]


def _machine(ours: BundleMachine, theirs: BundleMachine) -> _Pairs:
    asked, held = parse_constraints(ours.constraints), parse_constraints(theirs.constraints)
    yield ("base",), ours.base or theirs.base, theirs.base
    # `container` says where a unit goes, and is no property of a machine.
    if any(held.values.get(k) != v for k, v in asked.values.items() if k != "container"):
        yield ("constraints",), str(asked), theirs.constraints
    yield from _all_keys("annotations", ours.annotations, theirs.annotations)


def _application(ours: BundleApplication, theirs: BundleApplication) -> _Pairs:
    exposed = [
        {k: exposure_entry(in_order(v), "_") for k, v in a.exposed.items()} for a in (ours, theirs)
    ]
    offers = [{k: sorted(set(v)) for k, v in each.offers.items()} for each in (ours, theirs)]
    storage = ours.storage, theirs.storage
    yield ("charm",), ours.charm, theirs.charm
    yield ("base",), ours.base or theirs.base, theirs.base
    if not _is_on_channel(ours.channel, theirs.channel):
        yield ("channel",), ours.channel, theirs.channel
    if ours.revision is not None:
        yield ("revision",), ours.revision, theirs.revision
    yield ("expose",), bool(ours.exposed), bool(theirs.exposed)
    if all(exposed):
        yield from _all_keys("exposed_endpoints", *exposed)
    yield from _all_keys("options", ours.options, theirs.options)
    yield from _all_keys("annotations", ours.annotations, theirs.annotations)
    yield ("constraints",), str(parse_constraints(ours.constraints)), theirs.constraints
    yield ("trust",), ours.trust, theirs.trust
    yield from _all_keys("offers", *offers)
    for offer, users in ours.acls.items():
        yield from _given_keys(("acl", offer), users, theirs.acls.get(offer, {}))
    yield from _all_keys("bindings", ours.bindings, theirs.bindings)
    yield from _given_keys(("resources",), ours.resources, theirs.resources)
    yield from _all_keys("storage", *({k: v for k, v in each.items() if v} for each in storage))


def _is_on_channel(ours: str, theirs: str) -> bool:
    """One with no track is on the charm's default track, whichever that is."""
    return not ours or theirs.endswith(f"/{ours}") or ours == f"latest/{theirs}"


def _spellings(relation: Sequence[str]) -> set[tuple[str, ...]]:
    """A bundle may leave out either endpoint."""
    ends = ((end, parse_end(end).application) for end in relation)
    return {tuple(sorted(pair)) for pair in product(*ends)}


def _all_keys(field: str, ours: Mapping[str, object], theirs: Mapping[str, object]) -> _Pairs:
    return (((field, key), ours.get(key), theirs.get(key)) for key in sorted({*ours, *theirs}))


def _given_keys(
    path: tuple[str, ...], ours: Mapping[str, str], theirs: Mapping[str, str]
) -> _Pairs:
    return (((*path, key), ours[key], theirs.get(key)) for key in sorted(ours))
