"""The one comparison of a bundle with a model. `diff-bundle` prints it, and `deploy` acts on it.

The bundle is first put in the model's terms, so that two ways to write one thing do not differ.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from grigri.domain.access import stored_user_name
from grigri.domain.bases import Base, parse_base
from grigri.domain.bundles.bundle import (
    Bundle,
    BundleApplication,
    BundleMachine,
    MachineMap,
    held_charm,
    held_digest,
)
from grigri.domain.bundles.checks import check_bundle, check_size
from grigri.domain.bundles.difference import (
    Difference,
    Mismatch,
    application_mismatches,
    machine_mismatches,
    presence_mismatches,
    relation_differences,
)
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import ModelContents, host_of, match_machines
from grigri.domain.bundles.recorded import recorded_for
from grigri.domain.bundles.targets import targets_of
from grigri.domain.charm import CharmMeta
from grigri.domain.config import coerce_option, effective_config
from grigri.domain.errors import GrigriError, Invalid, failing_to
from grigri.domain.names import natural_order
from grigri.domain.offers import parse_offer_url
from grigri.domain.relations import infer_ends, parse_end, relation_key
from grigri.domain.rollouts.policy import MOVING
from grigri.domain.spaces import ALPHA
from grigri.domain.storage import Directive, parse_directive
from grigri.operations.bundles.describing import (
    contents_of,
    describe_application,
    describe_relations,
    describe_saas,
)
from grigri.operations.machines.bases import policy_of
from grigri.operations.offers.lookup import active_offers
from grigri.operations.rollouts.guards import unfinished_rollout
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.references import is_granted, secret_names, secrets_by_name
from grigri.operations.storage.lifecycle import default_directive
from grigri.store.records.applications import Application, Resource
from grigri.store.records.storage import StorageDirective
from grigri.wire.bundles import DiffBundle


@route(access="read", writes=False)
def diff_bundle(model: ModelScope, request: DiffBundle) -> Difference:
    faults = Faults()
    with failing_to("compare the bundle"):
        check_size(request.bundle)
        check_bundle(request.bundle, {}, faults)
        faults.refuse_if_any()
        found = compare(model, request.bundle, request.digests, request.machines)
    shown = (each for each in found.mismatches if request.annotations or not each.is_annotation)
    return replace(found, mismatches=tuple(shown))


def compare(
    model: ModelScope, bundle: Bundle, digests: Mapping[str, str], given: MachineMap
) -> Difference:
    """The bundle names each charm by its bare name. `digests` has those that are known."""
    contents = contents_of(model)
    living = {each.name: each for each in model.find(Application, life="alive")}
    own = {name for name, each in living.items() if not each.remote}
    mismatches = presence_mismatches("applications", bundle.applications, own)
    for name in own & bundle.applications.keys():
        mismatches += compare_application(model, bundle, name, digests.get(name))
        asked, held = bundle.applications[name].num_units, len(contents.units.get(name, ()))
        if asked != held:
            mismatches.append(Mismatch("applications", name, ("num_units",), asked, held))
    mismatches += _compare_machines(model, bundle, contents, given)
    mismatches += compare_saas(model, bundle)
    mismatches.sort(key=lambda each: (each.section, natural_order(each.name)))
    charms = {name: model.meta(each) for name, each in living.items()}
    return Difference(tuple(mismatches), *compare_relations(model, bundle, charms))


def compare_application(
    model: ModelScope, bundle: Bundle, name: str, digest: str | None
) -> list[Mismatch]:
    """All but its units."""
    application, wanted = model.application(name), bundle.applications[name]
    charm = model.charm(application.charm)
    theirs = describe_application(model, application, defaults=True)
    theirs = replace(
        theirs,
        charm=charm.meta.name if held_digest(theirs.charm) else theirs.charm,
        options=theirs.options | secret_names(model, charm.meta, theirs.options),
        bindings=_each_binding(application.bindings, wanted.bindings, ALPHA),
        resources=_resources(model, name, wanted.resources),
        acls=_acls(model, name, wanted.acls),
    )
    ours = replace(
        wanted,
        base="" if runs_as(model, application.base, bundle.base_of(name)) else bundle.base_of(name),
        options=_options(model, charm.meta, wanted.options),
        annotations={key: value for key, value in wanted.annotations.items() if value},
        bindings=whole_bindings(model, application, wanted),
        storage=wanted.storage | _same_storage(model, application, wanted.storage),
        acls={offer: _by_user(acl) for offer, acl in wanted.acls.items()},
    )
    looks_the_same = ours.charm == theirs.charm and ours.revision in (None, theirs.revision)
    if looks_the_same and digest not in (None, charm.digest):
        ours = replace(ours, charm=held_charm(ours.charm, str(digest)))
        theirs = replace(theirs, charm=held_charm(theirs.charm, charm.digest))
    mismatches = application_mismatches(name, ours, theirs)
    # One that is moving ends by itself, as hooks do. One that is not leaves units on two charms.
    if (rollout := unfinished_rollout(model, name)) and rollout.state not in MOVING:
        mismatches.append(Mismatch("applications", name, ("rollout",), None, rollout.state))
    return mismatches + [
        Mismatch("applications", name, ("granted", option), True, False)
        for option, secret in secrets_by_name(model, charm.meta, wanted.options).items()
        if not is_granted(model, secret, name)
    ]


def compare_machine(
    model: ModelScope, name: str, wanted: BundleMachine, held: BundleMachine
) -> list[Mismatch]:
    ours = replace(
        wanted,
        base="" if runs_as(model, parse_base(held.base), wanted.base) else wanted.base,
        annotations={key: value for key, value in wanted.annotations.items() if value},
    )
    return machine_mismatches(name, ours, held)


def compare_saas(model: ModelScope, bundle: Bundle) -> list[Mismatch]:
    held = describe_saas(model)
    mismatches = presence_mismatches("saas", bundle.saas, held)
    for name in bundle.saas.keys() & held.keys():
        url = parse_offer_url(bundle.saas[name])
        if (whole := str(replace(url, owner=url.owner or model.context.user))) != held[name]:
            mismatches.append(Mismatch("saas", name, ("url",), whole, held[name]))
    return mismatches


def compare_relations(
    model: ModelScope, bundle: Bundle, charms: Mapping[str, CharmMeta]
) -> tuple[tuple[tuple[str, ...], ...], tuple[tuple[str, ...], ...]]:
    """Those that only the bundle has, and those that only the model has."""
    ours = [_with_endpoints(pair, charms) for pair in bundle.relations]
    return relation_differences(ours, describe_relations(model))


def runs_as(model: ModelScope, base: Base, wanted: str) -> bool:
    """Whether it is the base that a bundle asks for, or may stand in for that."""
    if not wanted or parse_base(wanted) == base:
        return True
    return bool(policy_of(model).substitute and model.cloud.runtime(base).stands_in)


def whole_bindings(
    model: ModelScope, application: Application, wanted: BundleApplication
) -> dict[str, str]:
    """The space that a new deploy would give each endpoint that either of the two binds."""
    return _each_binding(wanted.bindings, application.bindings, model.config["default-space"])


def _each_binding(own: Mapping[str, str], other: Mapping[str, str], default: str) -> dict[str, str]:
    return {key: own.get(key, own.get("", default)) or ALPHA for key in {"", *own, *other}}


def _compare_machines(
    model: ModelScope, bundle: Bundle, contents: ModelContents, given: MachineMap
) -> list[Mismatch]:
    targets = {name: targets_of(bundle, name) for name in bundle.applications}
    recorded = recorded_for(bundle, targets, contents, given)
    matched = match_machines(bundle, targets, contents, given, recorded)
    hosts = {each for each in contents.machines if "/" not in each}
    # One that was made for a unit of the bundle's is implied by it, without being listed.
    implied = {host_of(each) for name in targets for each in contents.units.get(name, ())}
    ours = dict.fromkeys((implied | contents.controllers) & hosts, BundleMachine())
    for number, machine in bundle.machines.items():
        # One that matches none keeps its number, unless that is some other machine's here.
        ours[matched.get(number, f"new-{number}" if number in hosts else number)] = machine
    mismatches = presence_mismatches("machines", ours, hosts)
    for name in ours.keys() & hosts:
        mismatches += compare_machine(model, name, ours[name], contents.details[name])
    return mismatches


def _with_endpoints(pair: tuple[str, str], charms: Mapping[str, CharmMeta]) -> tuple[str, ...]:
    """As it was written, if its charms are not known or do not fit."""
    first, second = map(parse_end, pair)
    if first.application in charms and second.application in charms:
        with suppress(GrigriError):
            return tuple(relation_key(infer_ends(first, second, charms)).split())
    return pair


def _options(model: ModelScope, meta: CharmMeta, given: Mapping[str, object]) -> dict[str, object]:
    """With the defaults, and secrets by name. One that its charm would refuse stays as written."""
    values: dict[str, object] = dict(effective_config(meta.options, {}))
    for name, value in given.items():
        if value is not None:
            try:
                values[name] = coerce_option(name, meta.options[name], value)
            except (KeyError, Invalid):
                values[name] = value
    return values | secret_names(model, meta, values)


def _same_storage(
    model: ModelScope, application: Application, given: Mapping[str, str]
) -> dict[str, str]:
    """The model's directives that ask for what the bundle's do, in whatever words."""
    same = {}
    for held in model.find(StorageDirective, application=application.name):
        text, need = given.get(held.name), model.meta(application).storage[held.name]
        with suppress(Invalid):
            asked = parse_directive(text) if text else Directive()
            resolved = asked.over(default_directive(model, need, asked_for=bool(text)))
            if resolved == held.resolved or (held.given and asked == parse_directive(held.given)):
                same[held.name] = held.given
    return same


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
    seen = {each.offer.name: each.offer.users for each in offers if each.level == "admin"}
    return {offer: _by_user(acl) for offer, acl in given.items()} | seen
