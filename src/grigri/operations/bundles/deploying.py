"""Deploying a bundle: what the model lacks of it is added by the ordinary operations.

A step that is refused does not stop the others, so that all faults are found. Any fault then
refuses the request, and its transaction takes every step back.
"""

from dataclasses import replace

from grigri.domain.bundles.bundle import Bundle
from grigri.domain.bundles.checks import check_bundle, check_size
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.matching import Targets
from grigri.domain.bundles.plan import BundlePlan, plan_bundle
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Conflict, Invalid, failing_to
from grigri.domain.offers import parse_offer_url
from grigri.domain.relations import infer_ends, parse_end, relation_key
from grigri.operations.access.lost_access import revoke_lapsed_access
from grigri.operations.applications.charms import uploaded_charm
from grigri.operations.bundles.applications import ensure_application
from grigri.operations.bundles.describing import contents_of, get_fingerprint
from grigri.operations.bundles.placing import (
    add_machines_and_units,
    valid_targets,
    warn_of_misplaced_units,
    warn_of_what_stays,
)
from grigri.operations.bundles.pruning import Pruner
from grigri.operations.models.models import require_alive
from grigri.operations.offers.consuming import consume
from grigri.operations.offers.lookup import consumable_offer
from grigri.operations.relations.relations import relate
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation
from grigri.store.records.rollouts import Rollout
from grigri.wire.applications import Integrate
from grigri.wire.bundles import DeployBundle, GetFingerprint
from grigri.wire.offers import Consume
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def deploy_bundle(model: ModelScope, request: DeployBundle) -> Outcome:
    faults = Faults()
    with failing_to("deploy the bundle"):
        require_alive(model)
        if request.fingerprint and request.fingerprint != get_fingerprint(model, GetFingerprint()):
            raise Conflict(
                "the model has changed since the plan was made",
                cure="run the command again to see the new plan",
            )
        check_size(request.bundle)
        charms = _charms(model, request, faults)
        check_bundle(request.bundle, charms, faults)
        request = _with_given_charms(request, charms)
        if request.prune:
            faults.refuse_if_any()  # What a bundle lacks cannot be told from a part of it.
            _converge(model, request, charms, faults)
        else:
            _add(model, request, faults)
    revoke_lapsed_access(model)  # An offer's acl may have been lowered.
    if not model.outcome().notes:
        model.note("No changes to apply.")
    elif not (request.rolling and model.exists(Rollout, id=model.revision)):
        model.note("Deploy of bundle completed.")
    return model.outcome()


def _add(model: ModelScope, request: DeployBundle, faults: Faults) -> None:
    bundle, contents = request.bundle, contents_of(model)
    targets, plan = valid_targets(bundle, faults), BundlePlan({}, [], {}, {}, {})
    with faults.of():
        plan = plan_bundle(bundle, targets, contents, request.machines)
    warn_of_what_stays(model, bundle, contents, plan, faults)
    _add_applications(model, request, targets, plan, faults)
    _connect(model, request, faults)


def _converge(
    model: ModelScope, request: DeployBundle, charms: dict[str, CharmMeta], faults: Faults
) -> None:
    """Names are freed first. Units come before others go, as a machine goes with its last one."""
    targets = valid_targets(request.bundle, faults)
    pruner = Pruner(model, request, targets)
    pruner.disconnect(charms, faults)
    faults.refuse_if_any()
    _add_applications(model, request, targets, pruner.plan, faults)
    pruner.remove(faults)
    _connect(model, request, faults)
    pruner.check_nothing_differs()


def _add_applications(
    model: ModelScope, request: DeployBundle, targets: Targets, plan: BundlePlan, faults: Faults
) -> None:
    bundle = request.bundle
    for name in targets:
        with faults.of("application", name):
            first = next(iter(bundle.applications[name].to), "")
            ensure_application(model, request, name, plan.machines.get(first))
    warn_of_misplaced_units(model, targets, plan)
    add_machines_and_units(
        model, bundle, targets, plan, faults, force=request.force, prune=request.prune
    )


def _connect(model: ModelScope, request: DeployBundle, faults: Faults) -> None:
    _consume_offers(model, request.bundle, faults)
    for pair in request.bundle.relations:
        if not faults.has("relation", " ".join(pair)):
            with faults.of("relation", " ".join(pair)):
                _ensure_relation(model, pair, faults, replaces=request.prune)
    faults.refuse_if_any()


def _with_given_charms(request: DeployBundle, charms: dict[str, CharmMeta]) -> DeployBundle:
    """The bundle's paths and URLs give way to what they stand for, as the comparison needs."""
    applications = dict(request.bundle.applications)
    for name, meta in charms.items():
        origin, resources = request.charms[name].origin, request.charms[name].resources
        applications[name] = replace(
            applications[name],
            charm=origin.name if origin else meta.name,
            channel=origin.channel if origin else "",
            revision=origin.revision if origin else None,
            resources={
                key: f"sha256:{each.digest}" if each.revision is None else str(each.revision)
                for key, each in resources.items()
                if not each.implied
            },
        )
    return replace(request, bundle=replace(request.bundle, applications=applications))


def _charms(model: ModelScope, request: DeployBundle, faults: Faults) -> dict[str, CharmMeta]:
    charms = {}
    for name in request.bundle.applications:
        with faults.of("application", name):
            if name not in request.charms:
                raise Invalid("no charm was given for it")
            charms[name] = uploaded_charm(model, request.charms[name].digest)
    return charms


def _consume_offers(model: ModelScope, bundle: Bundle, faults: Faults) -> None:
    for name, url in bundle.saas.items():
        if faults.has("saas", name):
            continue
        with faults.of("saas", name):
            active, known = consumable_offer(model, parse_offer_url(url)), model.get(Saas, name)
            if not known or (known.url, known.offer) != (active.url, active.offer.serial):
                consume(model, Consume(url, name))


def _ensure_relation(
    model: ModelScope, pair: tuple[str, str], faults: Faults, *, replaces: bool
) -> None:
    first, second = map(parse_end, pair)
    names = (first.application, second.application)
    if any(faults.has(kind, name) for kind in ("application", "saas") for name in names):
        return
    charms = {name: model.meta(model.one(Application, name)) for name in names}
    key = relation_key(infer_ends(first, second, charms))
    if not model.exists(Relation, key=key, life="alive"):
        relate(model, Integrate(*pair), replaces=replaces)
        model.note(f"- add relation {key}")
