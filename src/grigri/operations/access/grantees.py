"""The users who have access to something, as the caller may see them."""

from grigri.operations.scope import ControllerScope, ModelScope
from grigri.store.records.controller import User
from grigri.store.transaction import Transaction


def grantees(
    scope: ControllerScope | ModelScope, grants: dict[str, str], own_level: str
) -> list[tuple[User, str]]:
    """Its admins see everyone, and others only themselves."""
    names = [name for name in grants if own_level == "admin" or name == scope.context.user]
    users = sorted(scope.find(User, name=names, removed=False), key=lambda user: user.name)
    return [(user, grants[user.name]) for user in users]


def last_connection(scope: ControllerScope | ModelScope, user: User) -> float | None:
    return scope.now if user.name == scope.context.user else user.last_login


def level_of(store: Transaction, name: str, grants: dict[str, str]) -> str:
    """Any user's level in a model or an offer. One who cannot log in has none."""
    user = store.get(User, name)
    if user is None or user.disabled or not user.access:
        return ""
    return "admin" if user.access == "superuser" else grants.get(name, "")
