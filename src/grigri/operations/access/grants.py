"""Granting and revoking access. Each thing holds its own grants, so a check costs no query."""

from collections.abc import Callable, Iterator

from grigri.domain.access import ADMIN, CLOUD_ACCESS, CONTROLLER_ACCESS, MODEL_ACCESS, OFFER_ACCESS
from grigri.domain.errors import Conflict, failing_to
from grigri.domain.offers import parse_offer_url
from grigri.operations.access.audit_log import record_request
from grigri.operations.access.grantees import existing_user
from grigri.operations.access.lost_access import (
    announce_access,
    revoke_lapsed_access,
    revoke_lapsed_access_everywhere,
)
from grigri.operations.access.users import locked_user
from grigri.operations.controller.cloud_bindings import require_cloud
from grigri.operations.dry_run.formatters import access_changes, formatter
from grigri.operations.offers.lookup import find_offer
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.clouds import StoredCloud
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.transaction import Transaction
from grigri.wire.access import (
    GrantClouds,
    GrantController,
    GrantModel,
    GrantOffers,
    RevokeClouds,
    RevokeController,
    RevokeModel,
    RevokeOffers,
)
from grigri.wire.requests import Outcome

# From the level that is held and the one that is named, to the level that is held afterwards.
_Step = Callable[[str, str], str]


@route(access="superuser", writes=True, command_set=None, dry_run=True)
def grant_controller(scope: ControllerScope, request: GrantController) -> Outcome:
    user = locked_user(scope, request.user)
    scope.update(user, access=CONTROLLER_ACCESS.granted(user.access, request.access))
    announce_access(scope)
    return Outcome()


@route(access="superuser", writes=True, command_set=None, dry_run=True)
def revoke_controller(scope: ControllerScope, request: RevokeController) -> Outcome:
    user = locked_user(scope, request.user)
    if user.name == ADMIN:
        raise Conflict(f'cannot revoke access from the controller\'s owner "{ADMIN}"')
    scope.update(user, access=CONTROLLER_ACCESS.revoked(user.access, request.access))
    return revoke_lapsed_access_everywhere(scope)


@route(access="admin", writes=True, command_set=None)
def grant_model(model: ModelScope, request: GrantModel) -> Outcome:
    _change_models(model, request, MODEL_ACCESS.granted)
    return Outcome()


@route(access="admin", writes=True, command_set=None)
def revoke_model(model: ModelScope, request: RevokeModel) -> Outcome:
    notes: tuple[str, ...] = ()
    for each in _change_models(model, request, MODEL_ACCESS.revoked):
        revoke_lapsed_access(each)
        notes += each.outcome().notes
    return Outcome(notes)


@route(access="login", writes=True, command_set=None, dry_run=True)
def grant_offers(scope: ControllerScope, request: GrantOffers) -> Outcome:
    return _change_offers(scope, request, OFFER_ACCESS.granted)


@route(access="login", writes=True, command_set=None, dry_run=True)
def revoke_offers(scope: ControllerScope, request: RevokeOffers) -> Outcome:
    return _change_offers(scope, request, OFFER_ACCESS.revoked)


@route(access="login", writes=True, command_set=None)
def grant_clouds(scope: ControllerScope, request: GrantClouds) -> Outcome:
    return _change_clouds(scope, request, CLOUD_ACCESS.granted)


@route(access="login", writes=True, command_set=None)
def revoke_clouds(scope: ControllerScope, request: RevokeClouds) -> Outcome:
    return _change_clouds(scope, request, CLOUD_ACCESS.revoked)


def _change_models(
    first: ModelScope, request: GrantModel | RevokeModel, step: _Step
) -> list[ModelScope]:
    scope, models = ControllerScope(first.session, first.context), [first]
    for uuid in sorted(set(request.other_models) - {first.record.uuid}):
        models.append(model := scope.visible_model(uuid))
        scope.context.require("admin", model.record)
        record_request(scope, scope.context.user, _full_name(model), request)
    for model in models:
        with failing_to(f'change access to "{_full_name(model)}"'):
            model.change_model(users=_changed(model, model.record.users, request, step))
    return models


def _full_name(model: ModelScope) -> str:
    return f"{model.record.owner}/{model.record.name}"


def _change_offers(
    scope: ControllerScope, request: GrantOffers | RevokeOffers, step: _Step
) -> Outcome:
    notes: tuple[str, ...] = ()
    for url in sorted(set(request.offers)):
        active = find_offer(scope, parse_offer_url(url), "admin")
        active.model.update(active.offer, users=_changed(scope, active.offer.users, request, step))
        revoke_lapsed_access(active.model)
        notes += active.model.outcome().notes
    return Outcome(notes)


def _change_clouds(
    scope: ControllerScope, request: GrantClouds | RevokeClouds, step: _Step
) -> Outcome:
    for name in sorted(set(request.clouds)):
        scope.lock(StoredCloud, name)
        cloud = require_cloud(scope, name, "admin")
        scope.update(cloud, users=_changed(scope, cloud.users, request, step))
    return Outcome()


def _changed(
    store: Transaction,
    grants: dict[str, str],
    request: GrantModel | RevokeModel | GrantOffers | RevokeOffers | GrantClouds | RevokeClouds,
    step: _Step,
) -> dict[str, str]:
    name = existing_user(store, request.user).name
    after = grants | {name: step(grants.get(name, ""), request.access)}
    return {user: level for user, level in after.items() if level}


@formatter(User)
def format_user(_store: Transaction, old: User, new: User) -> Iterator[str]:
    return access_changes("the controller", {old.name: old.access}, {new.name: new.access})


@formatter(Model, "users")
def format_model_access(_store: Transaction, old: Model | None, new: Model) -> Iterator[str]:
    if old:
        yield from access_changes(f"model {new.owner}/{new.name}", old.users, new.users)
