"""Registering, passwords and sessions. Only the hashes of those are stored.

Each change holds the user's lock, so no session begun with an old password outlives it.
"""

from dataclasses import replace

from grigri.domain.errors import Conflict, Denied, Invalid, Unauthenticated
from grigri.domain.passwords import hash_token
from grigri.operations.access.invitations import stored_invitation, stored_token
from grigri.operations.access.lost_access import delete_client_keys
from grigri.operations.access.password_hashes import hash_password
from grigri.operations.access.users import (
    add_user,
    locked_user,
    require_self_or_superuser,
)
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import User
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.requests import Outcome
from grigri.wire.users import (
    BROWSER_SESSION_PREFIX,
    SESSION_SECONDS,
    Account,
    AddUser,
    AddUserWithPassword,
    LogIn,
    LogOut,
    Register,
    ResetPassword,
    SetPassword,
    new_token,
    spent_invitation,
)

MAX_SESSIONS = 20  # in browsers, and as many elsewhere


@route(access="anyone", writes=True, command_set=None)
def register(scope: ControllerScope, request: Register) -> Account:
    scope.lock(User, request.user)
    user = scope.get(User, request.user)
    if not (user and user.invitation and user.invitation.opens(request.invitation, scope.now)):
        raise spent_invitation()
    require_active(user)
    return _begin_session(scope, _with_password(scope, user, request.password), request.session)


@route(access="login", writes=True, command_set=None)
def log_in(scope: ControllerScope, request: LogIn) -> Account:
    user = locked_user(scope, scope.context.user)
    if scope.context.proof not in ("", user.password_hash):
        raise Denied("a session begins with a password", cure="run 'grigri login'")
    return _begin_session(scope, user, request.session)


@route(access="login", writes=True, command_set=None)
def log_out(scope: ControllerScope, request: LogOut) -> Outcome:
    user, ended = locked_user(scope, scope.context.user), hash_token(request.session)
    scope.update(user, sessions=tuple(each for each in user.sessions if each.hash != ended))
    if not request.session.startswith(BROWSER_SESSION_PREFIX):
        delete_client_keys(scope, user.name)
    return Outcome()


@route(access="login", writes=True)
def set_password(scope: ControllerScope, request: SetPassword) -> Outcome:
    user = locked_user(scope, require_self_or_superuser(scope, request.user))
    user = _with_password(scope, user, request.password)
    if user.name != scope.context.user:
        return Outcome((f'Password for "{user.name}" has been changed.',))
    if request.session:
        _begin_session(scope, user, request.session)
    return Outcome(("Your password has been changed.",))


@route(access="superuser", writes=True)
def add_user_with_password(scope: ControllerScope, request: AddUserWithPassword) -> Outcome:
    add_user(scope, AddUser(request.user, new_token(), request.display_name))
    _with_password(scope, locked_user(scope, request.user), request.password)
    return Outcome()


@route(access="superuser", writes=True)
def reset_password(scope: ControllerScope, request: ResetPassword) -> Outcome:
    user = locked_user(scope, request.user)
    if user.name == scope.context.user:
        raise Conflict("you cannot reset your own password", cure="change it, without --reset")
    invitation = stored_invitation(scope, request.invitation)
    scope.update(user, password_hash="", sessions=(), invitation=invitation)
    delete_client_keys(scope, user.name)
    return Outcome((f'Password for "{user.name}" has been reset.',))


def require_active(user: User) -> None:
    if user.disabled:
        raise Unauthenticated(
            f'user "{user.name}" is disabled', cure="ask a superuser to run 'grigri enable-user'"
        )
    if not user.access:
        raise Unauthenticated(
            f'user "{user.name}" has no access to this controller',
            cure=f"ask a superuser to run 'grigri grant {user.name} login'",
        )


def _with_password(scope: ControllerScope, user: User, password: str) -> User:
    delete_client_keys(scope, user.name)
    return scope.update(user, password_hash=hash_password(password), sessions=(), invitation=None)


def _begin_session(scope: ControllerScope, user: User, token: str) -> Account:
    if not token.startswith(SESSION_PREFIX):
        raise Invalid(f'a session\'s token starts with "{SESSION_PREFIX}"')
    of_browser = token.startswith(BROWSER_SESSION_PREFIX)
    new = replace(stored_token(token, scope.now + SESSION_SECONDS), of_browser=of_browser)
    # A closed tab leaves its session behind, which must not push out a command line's.
    alike = [each for each in (*user.sessions, new) if each.of_browser == of_browser]
    others = [each for each in user.sessions if each.of_browser != of_browser]
    scope.update(user, sessions=(*others, *alike[-MAX_SESSIONS:]), last_login=scope.now)
    return Account(user.name, user.access)
