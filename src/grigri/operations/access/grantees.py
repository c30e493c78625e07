"""The users who have access to something, as the caller may see them."""

from grigri.domain.access import stored_user_name
from grigri.domain.errors import NotFound, quoted
from grigri.operations.scope import ControllerScope, ModelScope, lacks_access
from grigri.store.records.controller import User
from grigri.store.transaction import Transaction


def grantees(
    scope: ControllerScope | ModelScope, grants: dict[str, str], own_level: str
) -> list[tuple[User, str]]:
    """Its admins see everyone, and others only themselves."""
    names = [name for name in grants if own_level == "admin" or name == scope.context.user]
    users = sorted(scope.find(User, name=names, removed=False), key=lambda user: user.name)
    return [(user, grants[user.name]) for user in users]


def existing_user(store: Transaction, name: str) -> User:
    user = store.get(User, stored_user_name(name))
    if user is None or user.removed:
        raise NotFound(f"user {quoted(name)} not found", cure="run 'grigri users' to list them")
    return user


def acting_for(scope: ControllerScope, name: str) -> str:
    """The caller, unless they name another user, which only a superuser may."""
    if stored_user_name(name) in ("", scope.context.user):
        return scope.context.user
    if not scope.context.is_superuser:
        raise lacks_access("superuser", "the controller")
    return existing_user(scope, name).name


def last_connection(scope: ControllerScope | ModelScope, user: User) -> float | None:
    return scope.now if user.name == scope.context.user else user.last_login


def level_of(store: Transaction, name: str, grants: dict[str, str]) -> str:
    """Any user's level in a model or an offer. One who cannot log in has none."""
    user = store.get(User, name)
    if user is None or user.disabled or not user.access:
        return ""
    return "admin" if user.access == "superuser" else grants.get(name, "")
