"""What may be asked about networks."""

from grigri.controller.route import routes
from grigri.operations.applications import trust
from grigri.operations.machines import profiles
from grigri.operations.networking import exposure, rebinding, space_requests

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
