"""Deploying a bundle: what the model lacks of it is added by the ordinary operations.

A step that is refused does not stop the others, so that all faults are found. Any fault then
refuses the request, and its transaction takes every step back.
"""

from grigri.domain.bundles.bundle import Bundle
from grigri.domain.bundles.checks import check_bundle, check_size
from grigri.domain.bundles.faults import Faults
from grigri.domain.bundles.plan import BundlePlan, plan_bundle
from grigri.domain.charm import CharmMeta
from grigri.domain.errors import Invalid, failing_to
from grigri.domain.offers import parse_offer_url
from grigri.domain.relations import infer_ends, parse_end, relation_key
from grigri.operations.access.lost_access import revoke_lapsed_access
from grigri.operations.applications.charms import uploaded_charm
from grigri.operations.bundles.applications import ensure_application
from grigri.operations.bundles.placing import (
    add_machines_and_units,
    contents_of,
    valid_targets,
    warn_of_what_stays,
)
from grigri.operations.models.models import require_alive
from grigri.operations.offers.consuming import consume
from grigri.operations.offers.lookup import consumable_offer
from grigri.operations.relations.relations import integrate
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.offers import Saas
from grigri.store.records.relations import Relation
from grigri.wire.applications import Integrate
from grigri.wire.bundles import DeployBundle
from grigri.wire.offers import Consume
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def deploy_bundle(model: ModelScope, request: DeployBundle) -> Outcome:
    bundle, faults = request.bundle, Faults()
    with failing_to("deploy the bundle"):
        require_alive(model)
        check_size(bundle)
        check_bundle(bundle, _charms(model, request, faults), faults)
        targets = valid_targets(bundle, faults)
        plan = BundlePlan({}, [], {}, {}, {})
        with faults.of():
            plan = plan_bundle(bundle, targets, contents_of(model), request.machines)
        for name in targets:
            with faults.of("application", name):
                first = next(iter(bundle.applications[name].to), "")
                ensure_application(model, request, name, plan.machines.get(first))
        warn_of_what_stays(model, bundle, targets, plan, faults)
        add_machines_and_units(model, bundle, targets, plan, faults, force=request.force)
        _consume_offers(model, bundle, faults)
        _add_relations(model, bundle, faults)
        faults.refuse_if_any()
    revoke_lapsed_access(model)  # An offer's acl may have been lowered.
    model.note("Deploy of bundle completed." if model.outcome().notes else "No changes to apply.")
    return model.outcome()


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


def _add_relations(model: ModelScope, bundle: Bundle, faults: Faults) -> None:
    for pair in bundle.relations:
        if not faults.has("relation", " ".join(pair)):
            with faults.of("relation", " ".join(pair)):
                _ensure_relation(model, pair, faults)


def _ensure_relation(model: ModelScope, pair: tuple[str, str], faults: Faults) -> None:
    first, second = map(parse_end, pair)
    names = (first.application, second.application)
    if any(faults.has(kind, name) for kind in ("application", "saas") for name in names):
        return
    charms = {name: model.meta(model.one(Application, name)) for name in names}
    key = relation_key(infer_ends(first, second, charms))
    if not model.exists(Relation, key=key, life="alive"):
        integrate(model, Integrate(*pair))
        model.note(f"- add relation {key}")
