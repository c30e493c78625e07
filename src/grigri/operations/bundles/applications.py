"""Bringing one application, all but its units, to what a bundle says.

Only what the comparison finds is written. What the bundle does not mention is left alone, unless
the deploy prunes: then it becomes what a new application would have.
"""

from collections import defaultdict
from dataclasses import replace

from grigri.domain.access import OFFER_ACCESS, stored_user_name
from grigri.domain.bundles.bundle import BundleApplication
from grigri.domain.bundles.difference import Mismatch, is_stated
from grigri.domain.charm import Origin
from grigri.domain.charm_urls import parse_charm_url
from grigri.domain.constraints import parse_constraints
from grigri.domain.errors import Conflict, Invalid, NotFound, quoted
from grigri.operations.applications.charms import uploaded_charm
from grigri.operations.applications.config import set_config
from grigri.operations.applications.deploy import add_application
from grigri.operations.applications.refresh import refresh
from grigri.operations.applications.resources import attach_resources
from grigri.operations.applications.trust import set_trust
from grigri.operations.bundles.comparing import compare_application, whole_bindings
from grigri.operations.bundles.placing import other_base
from grigri.operations.models.annotations import set_annotations
from grigri.operations.models.constraints import set_constraints
from grigri.operations.networking.exposure import expose, unexpose
from grigri.operations.networking.rebinding import rebind
from grigri.operations.offers.lookup import active_offers
from grigri.operations.offers.offering import offer
from grigri.operations.rollouts.guards import require_no_rollout
from grigri.operations.scope import ModelScope, lacks_access
from grigri.operations.secrets.references import (
    check_references,
    is_granted,
    references,
    secrets_by_name,
    uri_of,
)
from grigri.operations.secrets.user_secrets import grant_secret
from grigri.operations.storage.lifecycle import set_directives
from grigri.store.records.applications import Application, Resource
from grigri.store.records.controller import User
from grigri.store.records.offers import Offer
from grigri.store.records.secrets import Secret
from grigri.store.records.storage import StorageDirective
from grigri.wire.annotations import SetAnnotations
from grigri.wire.applications import Deploy, Refresh, SetConfig
from grigri.wire.bundles import DeployBundle, GivenCharm
from grigri.wire.machines import SetConstraints
from grigri.wire.networks import Bind, Expose, SetTrust, Unexpose
from grigri.wire.offers import AddOffer
from grigri.wire.resources import AttachResources
from grigri.wire.secrets import GrantSecret

# The differences to act on: by field, and then by the key in that field, if it has keys.
_Changes = dict[str, dict[str, Mismatch]]


def ensure_application(
    model: ModelScope, request: DeployBundle, name: str, first_machine: str | None
) -> None:
    """`first_machine` is the model's machine for its first unit, if that is known by now."""
    wanted, charm = request.bundle.applications[name], request.charms[name]
    meta = uploaded_charm(model, charm.digest)
    uris = {key: uri_of(model, key, value) for key, value in references(meta, wanted.options)}
    named = secrets_by_name(model, meta, wanted.options)
    wanted = replace(wanted, options=wanted.options | uris)
    if model.exists(Application, name=name):
        if model.application(name).life == "dying":
            raise Conflict("it is being removed", cure="run 'grigri wait', then try again")
        _grant_secrets(model, request, name, named)
        changes = _sync_charm(model, request, name, wanted)
        _sync_settings(model, name, wanted, changes)
        _sync_bindings(model, request, name, changes)
        _sync_storage(model, name, changes)
        _sync_resources(model, name, charm, changes)
    else:
        deploy = Deploy(
            charm.digest,
            to=(first_machine,) if first_machine else (),
            config=wanted.options,
            constraints=wanted.constraints,
            base=request.bundle.base_of(name) or charm.base,
            force=request.force,
            origin=charm.origin,
            bindings=wanted.bindings,
            storage=wanted.storage,
            resources=charm.resources,
        )
        added = add_application(model, name, deploy)
        model.note(f"- deploy application {name} from {added.charm} on {added.base}")
        _grant_secrets(model, request, name, named)
        changes = _changes(model, request, name)
    check_references(model, model.application(name), uris)
    _sync_trust(model, request, name, changes)
    _sync_annotations(model, name, changes)
    _sync_exposure(model, name, wanted, changes)
    _sync_offers(model, request, name, changes)


def _changes(model: ModelScope, request: DeployBundle, name: str) -> _Changes:
    changes: _Changes = defaultdict(dict)
    for each in compare_application(model, request.bundle, name, request.charms[name].digest):
        if request.prune or is_stated(request.bundle.applications[name], each):
            changes[each.path[0]][each.path[-1]] = each
    return dict(changes)


def _grant_secrets(
    model: ModelScope, request: DeployBundle, name: str, named: dict[str, Secret]
) -> None:
    """Someone else's bundle could guess a name, and so hand a secret to a charm of their own."""
    for option, secret in named.items():
        if is_granted(model, secret, name):
            continue
        if request.is_foreign and not request.trust:
            raise Invalid(
                f"its option {quoted(option)} asks for the secret {quoted(secret.label)}",
                cure="add --trust to grant that to a bundle from a store or an archive",
            )
        grant_secret(model, GrantSecret(secret.label, (name,)))
        model.note(f"- grant secret {quoted(secret.label)} to {name}")


def _sync_charm(
    model: ModelScope, request: DeployBundle, name: str, wanted: BundleApplication
) -> _Changes:
    """Returns what differs afterwards."""
    application, charm = model.application(name), request.charms[name]
    changes = _changes(model, request, name)
    if "base" in changes:
        raise other_base(changes["base"]["base"])
    if "rollout" in changes:
        if request.prune:
            require_no_rollout(model, name)
        model.warn(
            f'the rollout of "{name}" is paused, so its units may not run the bundle\'s charm'
        )
    if charm.origin and application.channel and not (request.force or request.prune):
        _check_upgrade(model, application, charm.origin)
    has_new_charm = bool(changes.keys() & {"charm", "revision"})
    if has_new_charm or (request.rolling and "resources" in changes):
        options = uploaded_charm(model, charm.digest).options
        resets = dict.fromkeys(application.settings.keys() & options) if request.prune else {}
        change = Refresh(
            name,
            charm.digest,
            charm.origin,
            switch=True,
            force=request.force,
            config=resets | wanted.options,
            bindings=wanted.bindings,
            storage=wanted.storage,
            resources=charm.resources,
            url="" if has_new_charm else application.charm,
            rolling=request.rolling,
        )
        refresh(model, change)
        model.note(f"- refresh {name} to {model.application(name).charm}")
        return _changes(model, request, name)
    if "channel" in changes:
        model.update(application, channel=wanted.channel)
        model.note(f"- set the channel of {name} to {wanted.channel}")
    return changes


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


def _sync_settings(
    model: ModelScope, name: str, wanted: BundleApplication, changes: _Changes
) -> None:
    if options := changes.get("options"):
        set_config(model, SetConfig(name, {key: wanted.options.get(key) for key in options}))
        model.note(f"- set the options of {name}: {', '.join(options)}")
    if "constraints" in changes:
        set_constraints(model, SetConstraints(wanted.constraints, name))
        model.note(f'- set the constraints of {name} to "{parse_constraints(wanted.constraints)}"')


def _sync_bindings(model: ModelScope, request: DeployBundle, name: str, changes: _Changes) -> None:
    if "bindings" in changes:
        wanted = request.bundle.applications[name]
        whole = whole_bindings(model, model.application(name), wanted)
        rebind(model, Bind(name, whole if request.prune else wanted.bindings, request.force))
        model.note(f"- set the bindings of {name}")


def _sync_storage(model: ModelScope, name: str, changes: _Changes) -> None:
    if storage := changes.get("storage"):
        model.delete_where(StorageDirective, application=name, name=list(storage))
        given = {key: each.bundle for key, each in storage.items() if each.bundle}
        set_directives(model, model.application(name), given)
        model.note(f"- set the storage of {name}, for new units")


def _sync_resources(model: ModelScope, name: str, charm: GivenCharm, changes: _Changes) -> None:
    """One that is only released with the charm is no difference, but is supplied if it lacks."""
    held = model.pluck(Resource, lambda r: r.name, application=name)
    keys = {*changes.get("resources", ()), *(charm.resources.keys() - held)}
    if keys:
        attach_resources(model, AttachResources(name, {key: charm.resources[key] for key in keys}))
        model.note(f"- attach the resources of {name}: {', '.join(sorted(keys))}")


def _sync_trust(model: ModelScope, request: DeployBundle, name: str, changes: _Changes) -> None:
    if "trust" not in changes:
        return
    if not request.bundle.applications[name].trust:
        set_trust(model, SetTrust(name, trust=False))
        model.note(f"- withdraw trust from {name}")
    elif request.trust:
        set_trust(model, SetTrust(name, trust=True))
        model.note(f"- trust {name}")
    elif request.force:
        model.warn(f'"{name}" asks for trust, and is deployed without it')
    else:
        raise Invalid(
            "it asks for the cloud's credential",
            cure="repeat the deploy command with the --trust argument, or --force to go without",
        )


def _sync_annotations(model: ModelScope, name: str, changes: _Changes) -> None:
    if annotations := changes.get("annotations"):
        values = {key: each.bundle or "" for key, each in annotations.items()}
        set_annotations(model, SetAnnotations("application", values, name))
        model.note(f"- set the annotations of {name}")


def _sync_exposure(
    model: ModelScope, name: str, wanted: BundleApplication, changes: _Changes
) -> None:
    """A bundle that speaks of exposure gives all of it, or a wider rule would outlive its own."""
    if changes.keys() & {"expose", "exposed_endpoints"}:
        unexpose(model, Unexpose(name))
        for endpoint, exposure in wanted.exposed.items():
            endpoints = (endpoint,) if endpoint else ()
            expose(model, Expose(name, endpoints, cidrs=exposure.cidrs, spaces=exposure.spaces))
        model.note(f"- expose {name}" if wanted.exposed else f"- unexpose {name}")


def _sync_offers(model: ModelScope, request: DeployBundle, name: str, changes: _Changes) -> None:
    wanted = request.bundle.applications[name]
    for offer_name, endpoints in wanted.offers.items():
        if offer_name in changes.get("offers", ()):
            if model.level != "admin":
                raise lacks_access("admin", f"the model, to make the offer {quoted(offer_name)}")
            offer(model, AddOffer(name, endpoints, offer_name))
        acl = wanted.acls.get(offer_name, {})
        if acl and active_offers(model, name=offer_name)[0].level != "admin":
            raise lacks_access("admin", f"the offer {quoted(offer_name)}, to apply its acl")
        for user, level in acl.items():
            offered = model.one(Offer, offer_name)
            _sync_access(model, offered, stored_user_name(user), level, force=request.force)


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
