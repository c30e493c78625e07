"""Revocation: what ends with a user's access, in the transaction that takes the access away.

That is their relations to offers, their clients' SSH keys, and their admin level on the offers that
they made. Each function reads only the present state, so it fits every way of losing access.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from grigri.domain.errors import NotFound
from grigri.domain.ssh_keys import CLIENT_COMMENT, parse_key
from grigri.operations.access.grantees import level_of
from grigri.operations.machines.ssh_keys import set_client_keys
from grigri.operations.offers.lookup import active_offers
from grigri.operations.offers.suspending import suspend_revoked
from grigri.operations.scope import ControllerScope, ModelScope
from grigri.operations.snapshots.remains import forget_grants
from grigri.store.records.charms import Upload
from grigri.store.records.clouds import StoredCloud
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.records.offers import Consumer, Offer, Saas
from grigri.wire.requests import Outcome


def revoke_lapsed_access(model: ModelScope) -> None:
    grants, keys = model.record.users, model.record.client_keys
    admins = {user for user in {*keys.values()} if level_of(model, user, grants) == "admin"}
    set_client_keys(model, {line: user for line, user in keys.items() if user in admins})
    for offer in model.find(Offer):
        if offer.maker and offer.users.get(offer.maker) != "admin":
            model.update(offer, maker="")  # Someone has chosen their level since.
        elif offer.maker and not _is_granted_admin(model, offer.maker):
            others = {user: level for user, level in offer.users.items() if user != offer.maker}
            model.update(offer, users=others, maker="")
    for active in active_offers(model):
        suspend_revoked(active)


def revoke_lapsed_access_everywhere(scope: ControllerScope, *notes: str) -> Outcome:
    """Every model is locked, so that none admits a relation on the strength of the old access."""
    for model in _locked(scope, scope.pluck(Model, lambda m: m.uuid)):
        revoke_lapsed_access(model)
        _announce_offers(model)
        notes += model.outcome().notes
    return Outcome(notes)


def announce_access(scope: ControllerScope) -> None:
    """A user has gained access to the controller, and so perhaps to an offer that they consume."""
    for model in _locked(scope, scope.pluck(Model, lambda m: m.uuid)):
        _announce_offers(model)


def _announce_offers(model: ModelScope) -> None:
    """A consumer's status shows whether its user has access, which no model's record tells."""
    if model.exists(Offer):
        model.raise_revision()


def check_access(model: ModelScope, _subject: str) -> None:
    """A job, for access that was lost under a release that ended nothing with it."""
    revoke_lapsed_access(model)


def delete_client_keys(scope: ControllerScope, user: str) -> None:
    """For the end of a session. A client that is still logged in adds its key again."""
    held = scope.pluck(Model, lambda m: (m.uuid, m.client_keys))
    for model in _locked(scope, (uuid for uuid, keys in held if user in keys.values())):
        kept = {
            line: holder
            for line, holder in model.record.client_keys.items()
            if (holder, parse_key(line).comment) != (user, CLIENT_COMMENT)
        }
        set_client_keys(model, kept)


def forget_user(scope: ControllerScope, user: str) -> None:
    """Before a removed user's name is given to another, who must take over nothing."""

    def of_others(grants: dict[str, str]) -> dict[str, str]:
        return {name: level for name, level in grants.items() if name != user}

    for name in sorted(scope.pluck(StoredCloud, lambda c: c.name)):
        scope.lock(StoredCloud, name)
        if (cloud := scope.get(StoredCloud, name)) and user in cloud.users:
            scope.update(cloud, users=of_others(cloud.users))
    for model in _locked(scope, scope.pluck(Model, lambda m: m.uuid)):
        if user in model.record.users:
            model.change_model(users=of_others(model.record.users))
        for offer in model.find(Offer):
            if user in offer.users:
                model.update(offer, users=of_others(offer.users))
        # What they consumed must not come to rest on the other's access. No user has such a name.
        for kind in (Saas, Consumer):
            model.update_where(kind, {"user": f"{user} (removed)"}, user=user)
    for upload in scope.find(Upload, user=user):
        scope.delete(upload)
    forget_grants(scope, user)


def _is_granted_admin(model: ModelScope, name: str) -> bool:
    """A disabled user keeps their grants."""
    is_superuser = model.exists(User, name=name, access="superuser")
    return is_superuser or model.record.users.get(name) == "admin"


def _locked(scope: ControllerScope, uuids: Iterable[str]) -> Iterator[ModelScope]:
    for uuid in sorted(uuids):
        with suppress(NotFound):  # It has just been destroyed.
            yield scope.model(uuid)
