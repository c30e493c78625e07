"""What an entry of accounts.yaml lets a client present."""

from __future__ import annotations

from grigri.domain.errors import Unauthenticated, quoted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from grigri.client.config.files import Entry


def is_owner(account: Entry) -> bool:
    """Whether it is the user that a hosted controller's owner-only socket stands for."""
    return account.get("user") == "admin"


def secret_of(account: Entry) -> str:
    return account.get("password") or account.get("session") or ""


def not_logged_in(controller: str) -> Unauthenticated:
    return Unauthenticated(
        f"you are not logged in to controller {quoted(controller)}", cure="run 'grigri login'"
    )
