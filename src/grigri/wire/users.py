"""Requests about users and their logins.

The client makes every token, so no reply holds a secret and a request is safe to send again.
"""

import os
from binascii import b2a_base64
from dataclasses import field

from grigri.domain.errors import Invalid, Unauthenticated
from grigri.domain.frozen import frozen
from grigri.wire.connection import SESSION_PREFIX
from grigri.wire.requests import ControllerRequest, Outcome

BROWSER_SESSION_PREFIX = f"{SESSION_PREFIX}browser-"
SESSION_SECONDS = 30 * 24 * 3600
MAX_PASSWORD_LENGTH = 1024


def new_token(prefix: str = "") -> str:
    return prefix + os.urandom(24).hex()  # `secrets` would slow most commands' start.


def new_invitation() -> str:
    """It has 32 characters, as Juju's client uses them as a key."""
    return b2a_base64(os.urandom(24), newline=False).decode()


def spent_invitation() -> Unauthenticated:
    return Unauthenticated(
        "the registration string is wrong, has been used or has expired",
        cure="ask a superuser to run 'grigri change-user-password USER --reset'",
    )


def check_password(password: str) -> None:
    if not password:
        raise Invalid("the password is empty", cure="choose one")
    if len(password) > MAX_PASSWORD_LENGTH or password.startswith(SESSION_PREFIX):
        raise Invalid(
            "the password cannot be used",
            cure=f"keep it to {MAX_PASSWORD_LENGTH} characters, and start it with "
            f'something other than "{SESSION_PREFIX}"',
        )


@frozen
class Account:
    user: str
    access: str


@frozen
class AddUser(ControllerRequest[Outcome]):
    user: str
    invitation: str = field(repr=False)  # the token with which the user will register
    display_name: str = ""


@frozen
class AddUserWithPassword(ControllerRequest[Outcome]):
    user: str
    password: str = field(repr=False)
    display_name: str = ""


@frozen
class Authority:
    ca_cert: str
    proof: str  # an HMAC of it, under the user's invitation


@frozen
class ShowAuthority(ControllerRequest[Authority]):
    """For one who has an invitation, and does not yet know which CA to trust."""

    user: str


@frozen
class Register(ControllerRequest[Account]):
    """Spend an invitation on a first password and a first session."""

    user: str
    invitation: str = field(repr=False)
    password: str = field(repr=False)
    session: str = field(repr=False)


@frozen
class LogIn(ControllerRequest[Account]):
    """Made with a password. From now on the session's token can stand in for that."""

    any_release = True

    session: str = field(repr=False)


@frozen
class LogOut(ControllerRequest[Outcome]):
    session: str = field(repr=False)


@frozen
class SetPassword(ControllerRequest[Outcome]):
    """All the user's sessions end. One who changes their own may begin another."""

    user: str
    password: str = field(repr=False)
    session: str = field(default="", repr=False)


@frozen
class ResetPassword(ControllerRequest[Outcome]):
    """The password and all sessions end, and the user must register again."""

    user: str
    invitation: str = field(repr=False)


@frozen
class UserInfo:
    user_name: str
    display_name: str
    access: str  # to the controller
    date_created: float
    last_connection: float | None
    disabled: bool


@frozen
class Grantee:
    """A user who has access to a model or an offer."""

    display_name: str
    access: str
    last_connection: float | None = None  # told only of a model's users


@frozen
class ListUsers(ControllerRequest[list[UserInfo]]):
    """All of them for a superuser; anyone else sees themselves."""

    disabled_too: bool = False


@frozen
class ShowUser(ControllerRequest[UserInfo]):
    user: str = ""  # the caller by default


@frozen
class DisableUser(ControllerRequest[Outcome]):
    user: str


@frozen
class EnableUser(ControllerRequest[Outcome]):
    user: str


@frozen
class RemoveUser(ControllerRequest[Outcome]):
    user: str
