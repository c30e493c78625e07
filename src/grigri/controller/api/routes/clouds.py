"""What users may ask about clouds and credentials."""

from grigri.controller.route import routes
from grigri.operations.controller import clouds

ROUTES = [
    *routes("login", clouds.list_clouds, clouds.list_credentials, writes=False),
    *routes(
        "login", clouds.put_credentials, clouds.remove_cloud, clouds.remove_credential, writes=True
    ),
    # A cloud's endpoint decides where its users' credentials are sent.
    *routes("superuser", clouds.add_cloud, clouds.update_cloud, writes=True),
]
