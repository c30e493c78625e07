"""How a bundle differs from a model that is described as one, in Juju's `diff-bundle` document.

A base, a channel, a revision, a binding, a resource, a storage directive, an offer's user or a
machine's constraints that the bundle leaves open is no difference.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from grigri.domain.bundles.bundle import Bundle, BundleApplication, BundleMachine
from grigri.domain.constraints import parse_constraints
from grigri.domain.names import natural_order
from grigri.domain.network import Exposure
from grigri.domain.relations import parse_end
from grigri.domain.spaces import parse_cidrs

T = TypeVar("T")
_Document = dict[str, Any]


def difference(bundle: Bundle, model: Bundle, *, annotations: bool) -> _Document:
    """Both name charms, options and machines in the same terms."""
    return _without_empty(
        applications=_by_name(
            bundle.applications,
            model.applications,
            lambda ours, theirs: _application(ours, theirs, annotations),
        ),
        machines=_by_name(
            bundle.machines,
            model.machines,
            lambda ours, theirs: _machine(ours, theirs, annotations),
        ),
        saas=_by_name(bundle.saas, model.saas, lambda a, b: _without_empty(url=_pair(a, b))),
        relations=_relations(bundle, model),
    )


def exposure_entry(exposure: Exposure, separator: str) -> _Document:
    lists = {"spaces": exposure.spaces, "cidrs": exposure.cidrs}
    return {separator.join(("expose", "to", k)): sorted(v) for k, v in lists.items() if v}


def in_order(exposure: Exposure) -> Exposure:
    """As a model would hold it."""
    return Exposure(parse_cidrs(exposure.cidrs), tuple(sorted(set(exposure.spaces))))


def _machine(ours: BundleMachine, theirs: BundleMachine, notes: bool) -> _Document:
    asked, held = parse_constraints(ours.constraints), parse_constraints(theirs.constraints)
    is_met = asked.values.items() <= held.values.items()
    return _without_empty(
        base=_pair(ours.base or theirs.base, theirs.base),
        constraints={} if is_met else _pair(str(asked), theirs.constraints),
        annotations=_pairs(ours.annotations, theirs.annotations) if notes else {},
    )


def _application(ours: BundleApplication, theirs: BundleApplication, notes: bool) -> _Document:
    exposed = [
        {k: exposure_entry(in_order(v), "_") for k, v in a.exposed.items()} for a in (ours, theirs)
    ]
    offers = [{k: sorted(v) for k, v in each.offers.items()} for each in (ours, theirs)]
    return _without_empty(
        charm=_pair(ours.charm, theirs.charm),
        base=_pair(ours.base or theirs.base, theirs.base),
        channel=_channels(ours.channel, theirs.channel),
        revision=_pair(ours.revision, theirs.revision) if ours.revision is not None else {},
        num_units=_pair(ours.num_units, theirs.num_units),
        expose=_pair(bool(ours.exposed), bool(theirs.exposed)),
        exposed_endpoints=_pairs(*exposed) if all(exposed) else {},
        options=_pairs(ours.options, theirs.options),
        annotations=_pairs(ours.annotations, theirs.annotations) if notes else {},
        constraints=_pair(str(parse_constraints(ours.constraints)), theirs.constraints),
        trust=_pair(ours.trust, theirs.trust),
        offers=_pairs(*offers),
        acl=_without_empty(**{k: _given(v, theirs.acls.get(k, {})) for k, v in ours.acls.items()}),
        bindings=_given(ours.bindings, theirs.bindings),
        resources=_given(ours.resources, theirs.resources),
        storage=_given(ours.storage, theirs.storage),
    )


def _channels(ours: str, theirs: str) -> _Document:
    """One with no track is on the charm's default track, whichever that is."""
    is_same = not ours or theirs.endswith(f"/{ours}") or ours == f"latest/{theirs}"
    return {} if is_same else _pair(ours, theirs)


def _relations(bundle: Bundle, model: Bundle) -> _Document:
    added = [pair for pair in bundle.relations if not any(_is(pair, r) for r in model.relations)]
    extra = [pair for pair in model.relations if not any(_is(r, pair) for r in bundle.relations)]
    sides = {"bundle-additions": added, "model-additions": extra}
    return {key: sorted(map(sorted, pairs)) for key, pairs in sides.items() if pairs}


def _is(written: tuple[str, str], whole: tuple[str, str]) -> bool:
    """Whether a relation as written, perhaps without its endpoints, is this one."""
    return all(
        any(end in (other, parse_end(other).application) for other in whole) for end in written
    )


def _by_name(
    ours: Mapping[str, T], theirs: Mapping[str, T], compare: Callable[[T, T], _Document]
) -> _Document:
    found = {}
    for name in sorted({*ours, *theirs}, key=natural_order):
        if name in ours and name in theirs:
            found[name] = compare(ours[name], theirs[name])
        else:
            found[name] = {"missing": "model" if name in ours else "bundle"}
    return _without_empty(**found)


def _pairs(ours: Mapping[str, Any], theirs: Mapping[str, Any]) -> _Document:
    keys = sorted({*ours, *theirs})
    return _without_empty(**{key: _pair(ours.get(key), theirs.get(key)) for key in keys})


def _given(ours: Mapping[str, str], theirs: Mapping[str, str]) -> _Document:
    return _pairs(ours, {key: theirs[key] for key in ours.keys() & theirs.keys()})


def _pair(ours: object, theirs: object) -> _Document:
    return {} if ours == theirs else {"bundle": ours, "model": theirs}


def _without_empty(**sections: _Document) -> _Document:
    return {key: section for key, section in sections.items() if section}
