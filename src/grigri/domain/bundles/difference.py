"""How a bundle differs from a model that is described as one.

A base, a channel, a revision, a binding, a resource, a storage directive, an offer's user or a
machine's constraints that the bundle leaves open is no difference.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, TypeVar

from grigri.domain.bundles.bundle import Bundle, BundleApplication, BundleMachine
from grigri.domain.constraints import parse_constraints
from grigri.domain.frozen import frozen
from grigri.domain.names import natural_order
from grigri.domain.network import Exposure
from grigri.domain.relations import parse_end
from grigri.domain.spaces import parse_cidrs

T = TypeVar("T")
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


@frozen
class Difference:
    mismatches: tuple[Mismatch, ...] = ()
    relations_only_in_bundle: _Relations = ()
    relations_only_in_model: _Relations = ()


def difference(bundle: Bundle, model: Bundle, *, annotations: bool) -> Difference:
    """Both name charms, options and machines in the same terms."""
    mismatches = (
        *_mismatches("applications", bundle.applications, model.applications, _application),
        *_mismatches("machines", bundle.machines, model.machines, _machine),
        *_mismatches("saas", bundle.saas, model.saas, lambda a, b: iter([(("url",), a, b)])),
    )
    added = [pair for pair in bundle.relations if not any(_is(pair, r) for r in model.relations)]
    extra = [pair for pair in model.relations if not any(_is(r, pair) for r in bundle.relations)]
    return Difference(
        tuple(each for each in mismatches if annotations or each.path[:1] != ("annotations",)),
        *(tuple(sorted(tuple(sorted(pair)) for pair in pairs)) for pairs in (added, extra)),
    )


def exposure_entry(exposure: Exposure, separator: str) -> dict[str, list[str]]:
    lists = {"spaces": exposure.spaces, "cidrs": exposure.cidrs}
    return {separator.join(("expose", "to", k)): sorted(v) for k, v in lists.items() if v}


def in_order(exposure: Exposure) -> Exposure:
    """As a model would hold it."""
    return Exposure(parse_cidrs(exposure.cidrs), tuple(sorted(set(exposure.spaces))))


def _mismatches(
    section: _Section,
    ours: Mapping[str, T],
    theirs: Mapping[str, T],
    pairs: Callable[[T, T], _Pairs],
) -> Iterator[Mismatch]:
    for name in sorted({*ours, *theirs}, key=natural_order):
        if name not in ours or name not in theirs:
            yield Mismatch(section, name, (), name in ours, name in theirs)
            continue
        for path, wanted, held in pairs(ours[name], theirs[name]):
            if wanted != held:
                yield Mismatch(section, name, path, wanted, held)


def _machine(ours: BundleMachine, theirs: BundleMachine) -> _Pairs:
    asked, held = parse_constraints(ours.constraints), parse_constraints(theirs.constraints)
    yield ("base",), ours.base or theirs.base, theirs.base
    if not asked.values.items() <= held.values.items():
        yield ("constraints",), str(asked), theirs.constraints
    yield from _all_keys("annotations", ours.annotations, theirs.annotations)


def _application(ours: BundleApplication, theirs: BundleApplication) -> _Pairs:
    exposed = [
        {k: exposure_entry(in_order(v), "_") for k, v in a.exposed.items()} for a in (ours, theirs)
    ]
    offers = [{k: sorted(v) for k, v in each.offers.items()} for each in (ours, theirs)]
    yield ("charm",), ours.charm, theirs.charm
    yield ("base",), ours.base or theirs.base, theirs.base
    if not _is_on_channel(ours.channel, theirs.channel):
        yield ("channel",), ours.channel, theirs.channel
    if ours.revision is not None:
        yield ("revision",), ours.revision, theirs.revision
    yield ("num_units",), ours.num_units, theirs.num_units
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
    yield from _given_keys(("bindings",), ours.bindings, theirs.bindings)
    yield from _given_keys(("resources",), ours.resources, theirs.resources)
    yield from _given_keys(("storage",), ours.storage, theirs.storage)


def _is_on_channel(ours: str, theirs: str) -> bool:
    """One with no track is on the charm's default track, whichever that is."""
    return not ours or theirs.endswith(f"/{ours}") or ours == f"latest/{theirs}"


def _is(written: tuple[str, str], whole: tuple[str, str]) -> bool:
    """Whether a relation as written, perhaps without its endpoints, is this one."""
    return all(
        any(end in (other, parse_end(other).application) for other in whole) for end in written
    )


def _all_keys(field: str, ours: Mapping[str, object], theirs: Mapping[str, object]) -> _Pairs:
    return (((field, key), ours.get(key), theirs.get(key)) for key in sorted({*ours, *theirs}))


def _given_keys(
    path: tuple[str, ...], ours: Mapping[str, str], theirs: Mapping[str, str]
) -> _Pairs:
    return (((*path, key), ours[key], theirs.get(key)) for key in sorted(ours))
