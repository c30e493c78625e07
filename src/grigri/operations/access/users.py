"""Adding, describing, disabling and removing users.

A removed user's name can be given again once nothing is owned under it. No grant comes with it.
"""

from grigri.domain.access import ADMIN, check_user, stored_user_name
from grigri.domain.errors import Conflict, Denied, Invalid
from grigri.operations.access.grantees import existing_user, last_connection
from grigri.operations.access.invitations import stored_invitation
from grigri.operations.access.lost_access import (
    announce_access,
    forget_user,
    revoke_lapsed_access_everywhere,
)
from grigri.operations.controller.clouds import delete_unused_credentials
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.clouds import StoredCredential
from grigri.store.records.controller import User
from grigri.store.records.models import Model
from grigri.store.records.snapshots import Snapshot
from grigri.wire.requests import Outcome
from grigri.wire.users import (
    AddUser,
    DisableUser,
    EnableUser,
    ListUsers,
    RemoveUser,
    ShowUser,
    UserInfo,
)

_LONGEST_DISPLAY_NAME = 256


@route(access="superuser", writes=True)
def add_user(scope: ControllerScope, request: AddUser) -> Outcome:
    name = check_user(request.user)
    if len(request.display_name) > _LONGEST_DISPLAY_NAME:
        raise Invalid(f"a display name has at most {_LONGEST_DISPLAY_NAME} characters")
    scope.lock(User, name)
    if known := scope.get(User, name):
        _free_name(scope, known)
    invitation = stored_invitation(scope, request.invitation)
    scope.put(User(name, "", "login", request.display_name, scope.now, invitation=invitation))
    return Outcome()


@route(access="login", writes=False)
def list_users(scope: ControllerScope, request: ListUsers) -> list[UserInfo]:
    if not scope.context.is_superuser:
        return [show_user(scope, ShowUser())]
    users = sorted(scope.find(User, removed=False), key=lambda user: user.name)
    return [_described(scope, user) for user in users if request.disabled_too or not user.disabled]


@route(access="login", writes=False)
def show_user(scope: ControllerScope, request: ShowUser) -> UserInfo:
    name = require_self_or_superuser(scope, request.user or scope.context.user)
    return _described(scope, existing_user(scope, name))


@route(access="superuser", writes=True)
def disable_user(scope: ControllerScope, request: DisableUser) -> Outcome:
    user = locked_user(scope, _check_not_owner_or_self(scope, request.user, "disable"))
    scope.update(user, disabled=True)
    return revoke_lapsed_access_everywhere(scope, f'User "{user.name}" disabled')


@route(access="superuser", writes=True)
def enable_user(scope: ControllerScope, request: EnableUser) -> Outcome:
    user = scope.update(locked_user(scope, request.user), disabled=False)
    announce_access(scope)
    return Outcome((f'User "{user.name}" enabled',))


@route(access="superuser", writes=True)
def remove_user(scope: ControllerScope, request: RemoveUser) -> Outcome:
    user = locked_user(scope, _check_not_owner_or_self(scope, request.user, "remove"))
    scope.update(user, removed=True, access="", password_hash="", invitation=None, sessions=())
    delete_unused_credentials(scope, user.name)
    return revoke_lapsed_access_everywhere(scope)


def locked_user(scope: ControllerScope, name: str) -> User:
    scope.lock(User, stored_user_name(name))
    return existing_user(scope, name)


def require_self_or_superuser(scope: ControllerScope, name: str) -> str:
    """The name, if it is the caller's own or the caller is a superuser."""
    if stored_user_name(name) != scope.context.user and not scope.context.is_superuser:
        raise Denied("permission denied", cure="only a superuser may do that for another user")
    return stored_user_name(name)


def _free_name(scope: ControllerScope, holder: User) -> None:
    name = holder.name
    if not holder.removed:
        raise Conflict(f'user "{name}" already exists', cure="choose another name")
    if scope.exists(Model, owner=name) or scope.exists(StoredCredential, owner=name):
        raise Conflict(
            f'the removed user "{name}" still owns a model or a credential',
            cure="choose another name, or destroy their models; their credentials follow",
        )
    if scope.exists(Snapshot, owner=name):
        raise Conflict(
            f'the removed user "{name}" still owns a snapshot',
            cure="choose another name, or remove those that 'grigri snapshots' lists for them",
        )
    forget_user(scope, name)


def _check_not_owner_or_self(scope: ControllerScope, name: str, verb: str) -> str:
    if stored_user_name(name) == ADMIN:
        raise Conflict(f'cannot {verb} the controller\'s owner "{ADMIN}"')
    if stored_user_name(name) == scope.context.user:
        raise Conflict(f"cannot {verb} yourself", cure="ask another superuser")
    return name


def _described(scope: ControllerScope, user: User) -> UserInfo:
    seen = last_connection(scope, user)
    return UserInfo(user.name, user.display_name, user.access, user.created, seen, user.disabled)
