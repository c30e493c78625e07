"""What may be asked about secrets."""

from grigri.controller.route import routes
from grigri.operations.secrets import access, documents, user_secrets

ROUTES = [
    *routes("read", documents.list_secrets, documents.show_secret, writes=False),
    *routes("admin", documents.reveal_secret, writes=False),
    *routes(
        "write",
        user_secrets.add_secret,
        user_secrets.grant_secret,
        user_secrets.remove_secret,
        user_secrets.revoke_secret,
        user_secrets.update_secret,
        writes=True,
    ),
    *routes("agent", access.get_holdings, writes=False),
    *routes("agent", access.read_secret, writes=True),
]
