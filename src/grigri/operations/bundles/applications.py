"""Bringing one application, all but its units, to what a bundle says.

What the bundle does not mention is left alone, and what is already so is not written again.
"""

from grigri.domain.access import OFFER_ACCESS, stored_user_name
from grigri.domain.bundles.bundle import BundleApplication
from grigri.domain.bundles.difference import in_order
from grigri.domain.charm import Origin
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.config import parse_settings
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.domain.spaces import ALPHA
from grigri.operations.applications.config import set_config
from grigri.operations.applications.deploy import add_application
from grigri.operations.applications.refresh import refresh
from grigri.operations.applications.resources import attach_resources
from grigri.operations.applications.trust import set_trust
from grigri.operations.bundles.placing import check_base
from grigri.operations.models.annotations import set_annotations
from grigri.operations.models.constraints import set_constraints
from grigri.operations.networking.exposure import expose, unexpose
from grigri.operations.networking.rebinding import rebind
from grigri.operations.networking.spaces import bindings_of
from grigri.operations.offers.lookup import active_offers
from grigri.operations.offers.offering import offer
from grigri.operations.scope import ModelScope, lacks_access
from grigri.operations.storage.lifecycle import directives_of, set_directives
from grigri.store.records.applications import Application, Resource
from grigri.store.records.controller import User
from grigri.store.records.offers import Offer
from grigri.wire.annotations import SetAnnotations
from grigri.wire.applications import Deploy, Refresh, SetConfig
from grigri.wire.bundles import DeployBundle, GivenCharm
from grigri.wire.machines import SetConstraints
from grigri.wire.networks import Bind, Expose, SetTrust, Unexpose
from grigri.wire.offers import AddOffer
from grigri.wire.resources import AttachResources


def ensure_application(
    model: ModelScope, request: DeployBundle, name: str, first_machine: str | None
) -> None:
    """`first_machine` is the model's machine for its first unit, if that is known by now."""
    wanted, charm = request.bundle.applications[name], request.charms[name]
    base = request.bundle.base_of(name)
    if model.exists(Application, name=name):
        _check_compatible(model, model.application(name), base)
        _sync_charm(model, name, wanted, charm, force=request.force)
        _sync_settings(model, name, wanted)
        _sync_bindings_and_storage(model, name, wanted, force=request.force)
        _sync_resources(model, name, charm)
    else:
        deploy = Deploy(
            charm.digest,
            to=(first_machine,) if first_machine else (),
            config=wanted.options,
            constraints=wanted.constraints,
            base=base or charm.base,
            force=request.force,
            origin=charm.origin,
            bindings=wanted.bindings,
            storage=wanted.storage,
            resources=charm.resources,
        )
        added = add_application(model, name, deploy)
        model.note(f"- deploy application {name} from {added.charm} on {added.base}")
    _sync_trust(model, model.application(name), wanted, request)
    _sync_annotations(model, model.application(name), wanted)
    _sync_exposure(model, name, wanted)
    _sync_offers(model, name, wanted, force=request.force)


def _check_compatible(model: ModelScope, application: Application, base: str) -> None:
    if application.life == "dying":
        raise Conflict("it is being removed", cure="run 'grigri wait', then try again")
    check_base(model, application.base, base)


def _sync_charm(
    model: ModelScope, name: str, wanted: BundleApplication, charm: GivenCharm, *, force: bool
) -> None:
    application = model.application(name)
    channel = charm.origin.channel if charm.origin else application.channel
    if charm.origin and application.channel and not force:
        _check_upgrade(model, application, charm.origin)
    if model.charm(application.charm).digest != charm.digest:
        request = Refresh(
            name,
            charm.digest,
            charm.origin,
            switch=True,
            force=force,
            config=wanted.options,
            bindings=wanted.bindings,
            storage=wanted.storage,
            resources=charm.resources,
        )
        refresh(model, request)
        model.note(f"- refresh {name} to {model.application(name).charm}")
    elif channel != application.channel:
        model.update(application, channel=channel)
        model.note(f"- set the channel of {name} to {channel}")


def _check_upgrade(model: ModelScope, application: Application, origin: Origin) -> None:
    """A bundle that is out of date must not take an application back, or to another track."""
    held = model.charm(application.charm)
    if parse_charm_url(held.url).name != origin.name:
        return
    if origin.channel.removeprefix("latest/") != application.channel.removeprefix("latest/"):
        raise Conflict(
            f"it follows {application.channel}, and the bundle's channel is {origin.channel}",
            cure="give it that channel in the bundle, or add --force to change channels",
        )
    if origin.revision < held.revision:
        raise Conflict(
            f"it runs revision {held.revision}, which is newer than the bundle's {origin.revision}",
            cure="give it that revision in the bundle, or add --force to downgrade",
        )


def _sync_settings(model: ModelScope, name: str, wanted: BundleApplication) -> None:
    application = model.application(name)
    options = parse_settings(model.meta(application).options, wanted.options)
    if changed := {k: v for k, v in options.items() if application.settings.get(k) != v}:
        set_config(model, SetConfig(name, changed))
        model.note(f"- set the options of {name}: {', '.join(sorted(changed))}")
    constraints = parse_constraints(wanted.constraints)
    is_given = wanted.constraints or "constraints" in wanted.cleared
    if is_given and constraints != application.constraints:
        set_constraints(model, SetConstraints(wanted.constraints, name))
        model.note(f'- set the constraints of {name} to "{constraints}"')


def _sync_bindings_and_storage(
    model: ModelScope, name: str, wanted: BundleApplication, *, force: bool
) -> None:
    application = model.application(name)
    held = bindings_of(model, application)
    if any(held.get(endpoint) != (space or ALPHA) for endpoint, space in wanted.bindings.items()):
        rebind(model, Bind(name, wanted.bindings, force))
        if model.application(name).bindings != application.bindings:
            model.note(f"- set the bindings of {name}")
    if not wanted.storage.items() <= directives_of(model, application).items():
        set_directives(model, model.application(name), wanted.storage)
        model.note(f"- set the storage of {name}, for new units")


def _sync_resources(model: ModelScope, name: str, charm: GivenCharm) -> None:
    held = dict(model.pluck(Resource, lambda r: (r.name, r.digest), application=name))
    if changed := {
        key: given
        for key, given in charm.resources.items()
        if key not in held or (held[key] != given.digest and not given.implied)
    }:
        attach_resources(model, AttachResources(name, changed))
        model.note(f"- attach the resources of {name}: {', '.join(sorted(changed))}")


def _sync_trust(
    model: ModelScope, application: Application, wanted: BundleApplication, request: DeployBundle
) -> None:
    if application.trust and "trust" in wanted.cleared:
        set_trust(model, SetTrust(application.name, trust=False))
        model.note(f"- withdraw trust from {application.name}")
    if not wanted.trust or application.trust:
        return
    if request.trust:
        set_trust(model, SetTrust(application.name, trust=True))
        model.note(f"- trust {application.name}")
    elif request.force:
        model.warn(f'"{application.name}" asks for trust, and is deployed without it')
    else:
        raise Invalid(
            "it asks for the cloud's credential",
            cure="repeat the deploy command with the --trust argument, or --force to go without",
        )


def _sync_annotations(
    model: ModelScope, application: Application, wanted: BundleApplication
) -> None:
    if any(application.annotations.get(k, "") != v for k, v in wanted.annotations.items()):
        set_annotations(model, SetAnnotations("application", wanted.annotations, application.name))
        model.note(f"- set the annotations of {application.name}")


def _sync_exposure(model: ModelScope, name: str, wanted: BundleApplication) -> None:
    """A bundle that speaks of exposure gives all of it, or a wider rule would outlive its own."""
    if not (wanted.exposed or "expose" in wanted.cleared):
        return
    before = model.application(name).exposed
    if surplus := tuple(before.keys() - wanted.exposed.keys()):
        unexpose(model, Unexpose(name, surplus))
    for endpoint, exposure in wanted.exposed.items():
        if before.get(endpoint) != in_order(exposure):
            endpoints = (endpoint,) if endpoint else ()
            expose(model, Expose(name, endpoints, cidrs=exposure.cidrs, spaces=exposure.spaces))
    if (after := model.application(name).exposed) != before:
        model.note(f"- expose {name}" if after else f"- unexpose {name}")


def _sync_offers(model: ModelScope, name: str, wanted: BundleApplication, *, force: bool) -> None:
    for offer_name, endpoints in wanted.offers.items():
        known = model.get(Offer, offer_name)
        if not known or (known.application, set(known.endpoints)) != (name, set(endpoints)):
            if model.level != "admin":
                raise lacks_access("admin", f"the model, to make the offer {quoted(offer_name)}")
            offer(model, AddOffer(name, endpoints, offer_name))
        acl = wanted.acls.get(offer_name, {})
        if acl and active_offers(model, name=offer_name)[0].level != "admin":
            raise lacks_access("admin", f"the offer {quoted(offer_name)}, to apply its acl")
        for user, level in acl.items():
            _sync_access(
                model, model.one(Offer, offer_name), stored_user_name(user), level, force=force
            )


def _sync_access(model: ModelScope, offered: Offer, user: str, level: str, *, force: bool) -> None:
    """A bundle from Juju may name users of an outside identity service, who cannot log in here."""
    held = offered.users.get(user, "")
    if held == OFFER_ACCESS.check(level):
        return
    if model.exists(User, name=user, removed=False):
        model.update(offered, users=offered.users | {user: level})
        if OFFER_ACCESS.includes(held, level):
            model.note(f"- lower the access of {user} to offer {offered.name} to {level}")
        else:
            model.note(f"- grant {user} {level} access to offer {offered.name}")
        return
    problem = f'the acl of offer "{offered.name}" names {quoted(user)}, who is no user here'
    if not (force or user.endswith("@external")):
        raise NotFound(problem, cure="run 'grigri add-user' first, or add --force to go without")
    model.warn(problem)
