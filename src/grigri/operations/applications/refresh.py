"""`refresh`: giving an application a new charm."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from grigri.domain.bases import parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.config import coerce_option, parse_settings
from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.rollouts.compatibility import check_side_by_side
from grigri.domain.rollouts.policy import RolloutPolicy, check_policy
from grigri.domain.runtime import BaseRequest, check_charm_can_run
from grigri.operations.applications.base import change_base
from grigri.operations.applications.charms import charm_for, uploaded_charm
from grigri.operations.applications.deploy import runtime_of
from grigri.operations.applications.resources import set_resources
from grigri.operations.applications.revisions import (
    keep_revision,
    kept_revision,
    prune_revisions,
    restore_resources,
)
from grigri.operations.machines.profiles import check_profile, profiles_changed
from grigri.operations.networking.rebinding import republishing_addresses, requiring_addresses
from grigri.operations.networking.spaces import bind, bindings_of
from grigri.operations.relations.relations import add_peer_relations
from grigri.operations.removal.removal import mark_relation_dying
from grigri.operations.rollouts.guards import require_no_rollout
from grigri.operations.rollouts.turns import delete_rollout, start_rollout
from grigri.operations.route import route
from grigri.operations.scope import ModelScope, lacks_access
from grigri.operations.secrets.references import check_references, warn_of_lost_secrets
from grigri.operations.storage.lifecycle import set_directives
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side
from grigri.store.records.rollouts import PastRevision
from grigri.store.tables import columns
from grigri.wire.applications import Refresh
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def refresh(model: ModelScope, request: Refresh) -> Outcome:
    application = model.application(request.application)
    meta = uploaded_charm(model, request.charm)
    with failing_to(f"refresh {quoted(application.name)}"):
        check_may_refresh(model, application, request.rolling)
        _check_compatible(model, application, meta, request)
        reach_units(model, change_charm(model, application, request), request.rolling)
        if request.base:
            refreshed = model.application(application.name)
            change_base(model, refreshed, parse_base(request.base), force=request.force)
    prune_revisions(model, application.name)
    source = "charm-hub" if request.origin else "local"
    revision = model.charm(model.application(application.name).charm).revision
    charm = f'{source} charm "{meta.name}", revision {revision}'
    model.note(f"Returned to {charm}" if request.kept else f"Added {charm}, to the model")
    return model.outcome()


def check_may_refresh(
    model: ModelScope, application: Application, rolling: RolloutPolicy | None
) -> None:
    if application.life == "dying":
        raise Conflict("it is being removed")
    require_no_rollout(model, application.name)
    if rolling:
        check_policy(rolling)
        if rolling.check and model.level != "admin":
            raise lacks_access("admin", "the model, as --check runs a command")


def change_charm(
    model: ModelScope, application: Application, request: Refresh, *, rejected: bool = False
) -> PastRevision:
    """Give the application its new revision, and return the old. Its units are the caller's job.

    With the same storage it asks the cloud nothing, so a rollout can always turn back.
    """
    meta = uploaded_charm(model, request.charm)
    kept = kept_revision(model, application.name, request.kept) if request.kept else None
    start = replace(application, settings=kept.settings) if kept else application
    given = parse_settings(meta.options, request.config)
    settings = _carried_over(model, start, meta, given)
    left = keep_revision(model, application, rejected=rejected)
    bindings = _restored_bindings(model, application, kept) | request.bindings
    application = model.update(
        application,
        charm=charm_for(model, request, meta).url,
        channel=request.origin.channel if request.origin else "",
        settings=settings,
        force_upgrade=request.force_units or request.rolling is not None,
        trust=application.trust if request.trust is None else request.trust,
    )
    check_references(model, application, given)
    _check_relations(model, application)
    if not request.rolling:
        end_obsolete_peer_relations(model, application)
    add_peer_relations(model, application)
    with (
        requiring_addresses(model, force=request.force),
        republishing_addresses(model, application=application.name),
    ):
        application = bind(model, application, bindings)
    if request.storage or not request.rolling:
        set_directives(model, application, request.storage)
    if kept:
        restore_resources(model, kept)
        warn_of_lost_secrets(model, application)
    set_resources(model, application, request.resources)
    model.wake_application(application.name)
    return left


def reach_units(model: ModelScope, left: PastRevision, rolling: RolloutPolicy | None) -> None:
    """Have the units leave that revision for the application's: in turn, or all at once."""
    if rolling:
        start_rollout(model, left, rolling)
        return
    application = model.update(model.one(Application, left.application), upgrades=model.revision)
    delete_rollout(model, application.name)
    held = columns(Unit).held_at.is_not(None)  # A rollout leaves out units that are being removed.
    for unit in model.find(Unit, held, application=application.name):
        model.update(unit, held_at=None)
    if model.meta(application).lxd_profile != model.charm(left.charm).meta.lxd_profile:
        for machine in set(model.pluck(Unit, lambda u: u.machine, application=application.name)):
            profiles_changed(model, machine)


def _check_compatible(
    model: ModelScope, application: Application, new: CharmMeta, request: Refresh
) -> None:
    old = model.meta(application)
    if old.name != new.name and not request.switch:
        raise Conflict(
            f'it runs the charm "{old.name}", and this one is "{new.name}"', cure="use --switch"
        )
    if old.subordinate != new.subordinate:
        raise Conflict("a charm cannot change whether it is a subordinate")
    runtime = runtime_of(model, application, BaseRequest(new.bases, force=request.force))
    check_charm_can_run(new, runtime, force=request.force)
    check_profile(new, force=request.force)
    if request.rolling:
        base = parse_base(request.base) if request.base and not request.force else None
        check_side_by_side(old, new, base)


def _restored_bindings(
    model: ModelScope, application: Application, kept: PastRevision | None
) -> dict[str, str]:
    """Those of the endpoints that come back."""
    if kept is None:
        return {}
    present = bindings_of(model, application)
    return {name: space for name, space in kept.bindings.items() if name not in present}


def _carried_over(
    model: ModelScope, application: Application, meta: CharmMeta, given: Mapping[str, object]
) -> dict[str, object]:
    settings: dict[str, object] = {}
    for key, value in application.settings.items():
        if key in meta.options and key not in given:
            try:
                settings[key] = coerce_option(key, meta.options[key], value)
            except Invalid:
                raise Conflict(
                    f"the option {quoted(key)} is now of type {meta.options[key].type}, "
                    "which its value is not",
                    cure=f"give it a new one with --config, or run "
                    f"'grigri config {application.name} --reset {key}' first",
                ) from None
    if gone := sorted(application.settings.keys() - meta.options.keys()):
        model.note(f"The new charm has no option {', '.join(map(quoted, gone))}, so its value goes")
    return settings | {key: value for key, value in given.items() if value is not None}


def _check_relations(model: ModelScope, application: Application) -> None:
    for side in _sides_without_endpoint(model, application):
        if side.endpoint.role != "peer":
            raise Conflict(
                f'the new charm would break the relation of "{side.endpoint.name}" '
                f'with "{side.remote}"',
                cure="remove that relation first",
            )


def end_obsolete_peer_relations(model: ModelScope, application: Application) -> None:
    """No hook announces the end of a peer relation, so it need not wait for any unit."""
    for side in _sides_without_endpoint(model, application):
        mark_relation_dying(model, side.relation, force=True)


def _sides_without_endpoint(model: ModelScope, application: Application) -> Iterator[Side]:
    endpoints = model.meta(application).all_endpoints
    for side in model.find(Side, application=application.name):
        old, new = side.endpoint, endpoints.get(side.endpoint.name)
        if not new or (new.role, new.interface) != (old.role, old.interface):
            yield side
