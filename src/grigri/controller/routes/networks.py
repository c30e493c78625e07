"""What may be asked about networks."""

from grigri.controller.routes.route import routes
from grigri.operations import exposure, profiles, rebinding, space_requests, trust

ROUTES = [
    *routes("read", space_requests.list_spaces, writes=False),
    *routes(
        "write", exposure.expose, exposure.unexpose, trust.set_trust, rebinding.rebind, writes=True
    ),
    *routes(
        "admin",
        space_requests.add_space,
        space_requests.move_to_space,
        space_requests.rename_space,
        space_requests.remove_space,
        writes=True,
    ),
    *routes("agent", profiles.report_profile, writes=True),
    *routes("agent", trust.get_cloud_credential, writes=False),
]
