"""A model as a bundle, to export it or to compare it with one. What is being removed is left out.

An export numbers its machines and units from 0, as a new model will, so that exporting that model
gives the same bundle again.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from grigri.domain.bundles.bundle import Bundle, BundleApplication, BundleMachine, held_charm
from grigri.domain.bundles.matching import ModelContents, host_of
from grigri.domain.bundles.targets import Slot
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.config import effective_config
from grigri.domain.errors import Conflict
from grigri.domain.names import natural_order
from grigri.domain.secrets import MODEL_OWNER
from grigri.domain.spaces import ALPHA
from grigri.operations.offers.lookup import active_offers
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.references import secret_names
from grigri.operations.storage.lifecycle import directives_of
from grigri.store.records.annotations import Annotations
from grigri.store.records.applications import Application, Resource, Unit
from grigri.store.records.machines import Machine
from grigri.store.records.offers import Offer, Saas
from grigri.store.records.relations import Relation
from grigri.store.records.secrets import Secret, SecretGrant
from grigri.store.records.storage import Storage
from grigri.wire.bundles import ExportBundle, GetFingerprint


@route(access="read", writes=False)
def export_bundle(model: ModelScope, request: ExportBundle) -> Bundle:
    contents = contents_of(model)
    hosts = [each for each in contents.machines if "/" not in each]
    numbers = {machine: str(number) for number, machine in enumerate(hosts)}
    placements, applications = _placements(contents, numbers), {}
    for each in sorted(model.find(Application, life="alive", remote=False), key=lambda a: a.name):
        held = describe_application(model, each, defaults=request.charm_defaults)
        names = secret_names(model, model.meta(each), held.options) if request.secret_names else {}
        to = placements.get(each.name, ())
        applications[each.name] = replace(
            held, num_units=len(to), to=to, options=held.options | names
        )
    if not applications:
        raise Conflict("nothing to export as there are no applications")
    machines = {numbers[name]: contents.details[name] for name in hosts}
    return Bundle(applications, machines, describe_relations(model), describe_saas(model))


@route(access="write", writes=False)
def get_fingerprint(model: ModelScope, _request: GetFingerprint) -> str:
    contents, living = contents_of(model), model.find(Application, life="alive", remote=False)
    secrets = dict(model.pluck(Secret, lambda s: (s.id, s.label), owner=MODEL_OWNER))
    state = [
        vars(contents) | {"losing_units": None},  # A removal under way may end meanwhile.
        {each.name: describe_application(model, each, defaults=False) for each in living},
        sorted(model.pluck(Relation, lambda r: r.id, life="alive")),
        dict(model.pluck(Storage, lambda s: (s.id, s.unit), fate="keep")),
        sorted(model.pluck(SecretGrant, lambda g: (g.secret, g.subject), secret=list(secrets))),
        dict(model.pluck(Offer, lambda o: (o.name, o.users))),
        describe_saas(model),
        secrets,
        model.record.config,
        model.record.constraints,
    ]
    text = json.dumps(
        state, sort_keys=True, default=lambda v: sorted(v) if isinstance(v, frozenset) else vars(v)
    )
    return hashlib.sha256(text.encode()).hexdigest()


def contents_of(model: ModelScope) -> ModelContents:
    units: defaultdict[str, list[str]] = defaultdict(list)
    numbers: defaultdict[str, list[int]] = defaultdict(list)
    positions: defaultdict[str, list[int | None]] = defaultdict(list)
    applications = dict(model.pluck(Application, lambda a: (a.name, a.leader), life="alive"))
    leaders = {}
    living = model.pluck(
        Unit,
        lambda u: (u.name, u.application, u.machine, u.bundle_position),
        life="alive",
        principal=None,
    )
    for name, application, machine, position in sorted(living, key=lambda u: natural_order(u[0])):
        if applications.get(application) == name:
            leaders[application] = len(units[application])
        units[application].append(machine)
        numbers[application].append(int(name.rpartition("/")[2]))
        positions[application].append(position)
    notes = dict(model.pluck(Annotations, lambda a: (a.entity, a.data)))
    machines = model.pluck(
        Machine, lambda m: (m.id, m.base, m.constraints, m.bundle_numbers), life="alive"
    )
    recorded = {
        machine: {name: n for name, n in held.items() if name in applications}
        for machine, _, _, held in machines
    }
    details = {
        machine: BundleMachine(str(base), str(constraints), notes.get(machine, {}))
        for machine, base, constraints, _ in machines
    }
    return ModelContents(
        machines=sorted(details, key=natural_order),
        units=dict(units),
        numbers=dict(numbers),
        details=details,
        bundle_numbers=recorded,
        bundle_positions=dict(positions),
        leaders=leaders,
        losing_units=frozenset(model.pluck(Unit, lambda u: u.machine, life="dying")),
        controllers=frozenset(
            model.pluck(Machine, lambda m: m.id, life="alive", runs_controller=True)
        ),
    )


def describe_saas(model: ModelScope) -> dict[str, str]:
    living = model.pluck(Application, lambda a: a.name, life="alive", remote=True)
    return dict(sorted(model.pluck(Saas, lambda s: (s.name, s.url), name=living)))


def describe_relations(model: ModelScope) -> tuple[tuple[str, str], ...]:
    """Not those of peers, nor those with an offer's consumers."""
    own = model.pluck(Application, lambda a: a.name, life="alive", remote=False)
    known = {*own, *describe_saas(model)}
    return tuple(
        (ends[0], ends[1])
        for ends in sorted(map(str.split, model.pluck(Relation, lambda r: r.key, life="alive")))
        if len(ends) == 2 and all(end.partition(":")[0] in known for end in ends)
    )


def describe_application(
    model: ModelScope, application: Application, *, defaults: bool
) -> BundleApplication:
    """All but its units."""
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
