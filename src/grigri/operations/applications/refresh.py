"""`refresh`: giving an application a new charm."""

from collections.abc import Mapping

from grigri.domain.bases import parse_base
from grigri.domain.charm import CharmMeta
from grigri.domain.config import coerce_option, parse_settings
from grigri.domain.errors import Conflict, Invalid, failing_to, quoted
from grigri.domain.runtime import BaseRequest, check_charm_can_run
from grigri.operations.applications.base import change_base
from grigri.operations.applications.charms import charm_for, delete_charm_if_unused, uploaded_charm
from grigri.operations.applications.deploy import runtime_of
from grigri.operations.applications.resources import set_resources
from grigri.operations.machines.profiles import check_profile, profiles_changed
from grigri.operations.networking.rebinding import republishing_addresses, requiring_addresses
from grigri.operations.networking.spaces import bind
from grigri.operations.relations.relations import add_peer_relations
from grigri.operations.removal.removal import mark_relation_dying
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.operations.secrets.references import check_references
from grigri.operations.storage.lifecycle import set_directives
from grigri.store.records.applications import Application, Unit
from grigri.store.records.relations import Side
from grigri.wire.applications import Refresh
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def refresh(model: ModelScope, request: Refresh) -> Outcome:
    application = model.application(request.application)
    old, meta = model.charm(application.charm), uploaded_charm(model, request.charm)
    with failing_to(f"refresh {quoted(application.name)}"):
        if application.life == "dying":
            raise Conflict("it is being removed")
        _check_compatible(old.meta, meta, switch=request.switch)
        runtime = runtime_of(model, application, BaseRequest(meta.bases, force=request.force))
        check_charm_can_run(meta, runtime, force=request.force)
        check_profile(meta, force=request.force)
        given = parse_settings(meta.options, request.config)
        charm = charm_for(model, request, meta)
        application = model.update(
            application,
            charm=charm.url,
            channel=request.origin.channel if request.origin else "",
            settings=_carried_over(model, application, meta, given),
            upgrades=model.revision,
            force_upgrade=request.force_units,
            trust=application.trust if request.trust is None else request.trust,
        )
        check_references(model, application, given)
        _update_endpoints(model, application, meta)
        with (
            requiring_addresses(model, force=request.force),
            republishing_addresses(model, application=application.name),
        ):
            application = bind(model, application, request.bindings)
        set_directives(model, application, request.storage)
        set_resources(model, application, request.resources)
        if request.base:
            change_base(model, application, parse_base(request.base), force=request.force)
    delete_charm_if_unused(model, old.url)
    model.wake_application(application.name)
    if meta.lxd_profile != old.meta.lxd_profile:
        for machine in set(model.pluck(Unit, lambda u: u.machine, application=application.name)):
            profiles_changed(model, machine)
    source = "charm-hub" if request.origin else "local"
    model.note(f'Added {source} charm "{meta.name}", revision {charm.revision}, to the model')
    return model.outcome()


def _check_compatible(old: CharmMeta, new: CharmMeta, *, switch: bool) -> None:
    if old.name != new.name and not switch:
        raise Conflict(
            f'it runs the charm "{old.name}", and this one is "{new.name}"', cure="use --switch"
        )
    if old.subordinate != new.subordinate:
        raise Conflict("a charm cannot change whether it is a subordinate")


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


def _update_endpoints(model: ModelScope, application: Application, meta: CharmMeta) -> None:
    """Relations that exist must still fit. Peer relations come and go with their endpoints."""
    for side in model.find(Side, application=application.name):
        old, new = side.endpoint, meta.all_endpoints.get(side.endpoint.name)
        if new and (new.role, new.interface) == (old.role, old.interface):
            continue
        if old.role != "peer":
            raise Conflict(
                f'the new charm would break the relation of "{old.name}" with "{side.remote}"',
                cure="remove that relation first",
            )
        # No hook announces the end of a peer relation, so it need not wait for any unit.
        mark_relation_dying(model, side.relation, force=True)
    add_peer_relations(model, application)
