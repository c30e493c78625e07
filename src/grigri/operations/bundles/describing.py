"""A model as a bundle, to export it or to compare it with one. What is being removed is left out.

An export numbers its machines and units from 0, as a new model will, so that exporting that model
gives the same bundle again.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from grigri.domain.access import stored_user_name
from grigri.domain.bundles.bundle import Bundle, BundleApplication, BundleMachine, held_charm
from grigri.domain.bundles.checks import check_bundle, check_size
from grigri.domain.bundles.difference import Difference, difference
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import ModelContents, host_of, match_machines
from grigri.domain.bundles.recorded import recorded_for
from grigri.domain.bundles.targets import Slot
from grigri.domain.charm import Option
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.config import coerce_option, effective_config
from grigri.domain.errors import Conflict, Invalid, failing_to
from grigri.domain.offers import parse_offer_url
from grigri.domain.spaces import ALPHA
from grigri.operations.bundles.placing import contents_of, valid_targets
from grigri.operations.networking.spaces import bindings_of
from grigri.operations.offers.lookup import active_offers
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.storage.lifecycle import directives_of
from grigri.store.records.applications import Application, Resource
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation
from grigri.wire.bundles import DiffBundle, ExportBundle


@route(access="read", writes=False)
def export_bundle(model: ModelScope, request: ExportBundle) -> Bundle:
    contents = contents_of(model)
    bundle = _describe(model, contents, defaults=request.charm_defaults)
    if not bundle.applications:
        raise Conflict("nothing to export as there are no applications")
    numbers = {machine: str(number) for number, machine in enumerate(bundle.machines)}
    to = _placements(contents, numbers)
    return replace(
        bundle,
        applications={n: replace(a, to=to.get(n, ())) for n, a in bundle.applications.items()},
        machines={numbers[name]: machine for name, machine in bundle.machines.items()},
    )


@route(access="read", writes=False)
def diff_bundle(model: ModelScope, request: DiffBundle) -> Difference:
    bundle, contents, faults = request.bundle, contents_of(model), Faults()
    with failing_to("compare the bundle"):
        check_size(bundle)
        check_bundle(bundle, {}, faults)
        faults.refuse_if_any()
        targets = valid_targets(bundle, faults)
        recorded = recorded_for(bundle, targets, contents, request.machines)
        matched = match_machines(bundle, targets, contents, request.machines, recorded)
    ours, theirs = dict(bundle.applications), _describe(model, contents, defaults=True)
    for name in ours.keys() & theirs.applications.keys():
        application = model.application(name)
        meta = model.meta(application)
        options = _effective(meta.options, ours[name].options)
        ours[name] = replace(
            ours[name],
            options=options,
            annotations={key: value for key, value in ours[name].annotations.items() if value},
            base=bundle.base_of(name),
            bindings={key: space or ALPHA for key, space in ours[name].bindings.items()},
            acls={key: _by_user(acl) for key, acl in ours[name].acls.items()},
        )
        theirs.applications[name] = replace(
            theirs.applications[name],
            charm=meta.name,
            bindings=_bindings(model, application, ours[name].bindings),
            resources=_resources(model, name, ours[name].resources),
            acls=_acls(model, name, ours[name].acls),
        )
    saas = {name: _whole_url(model, url) for name, url in bundle.saas.items()}
    # A machine that matches none keeps its number, unless that is some other machine's here.
    machines = {
        matched.get(number, f"new-{number}" if number in theirs.machines else number): machine
        for number, machine in bundle.machines.items()
    }
    # One that was made for a unit of the bundle's is implied by it, without being listed.
    implied = {host_of(each) for name in ours for each in contents.units.get(name, ())}
    machines = dict.fromkeys(implied & theirs.machines.keys(), BundleMachine()) | machines
    bundle = replace(bundle, applications=ours, machines=machines, saas=saas)
    return difference(bundle, theirs, annotations=request.annotations)


def _bindings(model: ModelScope, application: Application, given: Iterable[str]) -> dict[str, str]:
    spaces = bindings_of(model, application)
    return {endpoint: spaces.get(endpoint, spaces[""]) for endpoint in given}


def _resources(model: ModelScope, application: str, given: Mapping[str, str]) -> dict[str, str]:
    """Each as a revision where the bundle gives one, and else by its content."""
    return {
        name: str(revision)
        if revision is not None and given.get(name, "").isdecimal()
        else f"sha256:{digest}"
        for name, digest, revision in model.pluck(
            Resource, lambda r: (r.name, r.digest, r.revision), application=application
        )
    }


def _by_user(acl: Mapping[str, str]) -> dict[str, str]:
    return {
        stored_user_name(user): level
        for user, level in acl.items()
        if not user.endswith("@external")
    }


def _acls(
    model: ModelScope, application: str, given: dict[str, dict[str, str]]
) -> dict[str, dict[str, str]]:
    """Only an offer's admin may see its users. For anyone else they make no difference."""
    offers = active_offers(model, application=application)
    return given | {each.offer.name: each.offer.users for each in offers if each.level == "admin"}


def _describe(model: ModelScope, contents: ModelContents, *, defaults: bool) -> Bundle:
    """With the model's own machine numbers, and no placements."""
    living = {each.name: each for each in model.find(Application, life="alive")}
    applications = {
        name: _application(model, each, len(contents.units.get(name, ())), defaults=defaults)
        for name, each in sorted(living.items())
        if not each.remote
    }
    saas = {
        name: url
        for name, url in sorted(model.pluck(Saas, lambda s: (s.name, s.url)))
        if name in living
    }
    machines = {name: contents.details[name] for name in contents.machines if "/" not in name}
    known = applications.keys() | saas.keys()
    relations = tuple(
        (ends[0], ends[1])
        for ends in sorted(map(str.split, model.pluck(Relation, lambda r: r.key, life="alive")))
        if len(ends) == 2 and all(end.partition(":")[0] in known for end in ends)
    )
    return Bundle(applications, machines, relations, saas)


def _application(
    model: ModelScope, application: Application, units: int, *, defaults: bool
) -> BundleApplication:
    charm, settings = model.charm(application.charm), application.settings
    is_local = charm.url.startswith("local:")
    options = effective_config(charm.meta.options, settings) if defaults else settings
    offers = active_offers(model, application=application.name)
    resources = sorted(
        model.pluck(
            Resource, lambda r: (r.name, r.digest, r.revision), application=application.name
        )
    )
    is_unbound = application.bindings == {"": model.config["default-space"] or ALPHA} == {"": ALPHA}
    store_name = "" if is_local else parse_charm_url(charm.url).name
    return BundleApplication(
        charm=held_charm(charm.meta.name, charm.digest) if is_local else store_name,
        channel=application.channel,
        revision=None if is_local else charm.revision,
        base=str(application.base),
        num_units=units,
        options=dict(sorted(options.items())),
        constraints=str(application.constraints),
        storage=dict(sorted(directives_of(model, application).items())),
        bindings={} if is_unbound else dict(sorted(application.bindings.items())),
        resources={
            name: f"sha256:{digest}" if is_local or revision is None else str(revision)
            for name, digest, revision in resources
        },
        annotations=dict(sorted(application.annotations.items())),
        trust=application.trust,
        exposed=dict(sorted(application.exposed.items())),
        offers={active.offer.name: tuple(active.offer.endpoints) for active in offers},
    )


def _placements(contents: ModelContents, numbers: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """The first unit in a container makes it, and any others are put beside that one."""
    first_in: dict[str, Slot] = {}

    def placement(slot: Slot, machine: str) -> str:
        host = numbers.get(host_of(machine), "new")
        if "/" not in machine:
            return host
        first = first_in.setdefault(machine, slot)
        return f"{machine.split('/')[1]}:{host}" if first == slot else str(first)

    return {
        name: tuple(placement(Slot(name, n), machine) for n, machine in enumerate(machines))
        for name, machines in sorted(contents.units.items())
    }


def _effective(options: Mapping[str, Option], given: Mapping[str, object]) -> dict[str, object]:
    """As the model would hold them. One that its charm would refuse stays as it was written."""
    values: dict[str, object] = dict(effective_config(options, {}))
    for name, value in given.items():
        if value is not None:
            try:
                values[name] = coerce_option(name, options[name], value)
            except (KeyError, Invalid):
                values[name] = value
    return values


def _whole_url(model: ModelScope, text: str) -> str:
    url = parse_offer_url(text)
    return str(replace(url, owner=url.owner or model.context.user))
