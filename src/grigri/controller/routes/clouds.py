"""What users may ask about clouds and credentials."""

from grigri.controller.routes.route import routes
from grigri.operations import clouds

ROUTES = [
    *routes("login", clouds.list_clouds, writes=False),
    *routes("superuser", clouds.list_credentials, writes=False),
    *routes(
        "superuser",
        clouds.add_cloud,
        clouds.put_credentials,
        clouds.remove_cloud,
        clouds.remove_credential,
        clouds.update_cloud,
        writes=True,
    ),
]
