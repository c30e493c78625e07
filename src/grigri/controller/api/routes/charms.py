"""What clients that take a deploy step by step may ask, annotations among it."""

from grigri.controller.handlers import charm_store
from grigri.controller.route import routes
from grigri.operations.applications import additions, charms, resources
from grigri.operations.models import annotations

ROUTES = [
    *routes(
        "read",
        annotations.get_annotations,
        charms.find_charm,
        resources.get_charm_in_use,
        writes=False,
    ),
    # Like uploads, these change no model.
    *routes(
        "write",
        charm_store.fetch_charm,
        charm_store.fetch_resources,
        charm_store.resolve_charm,
        writes=False,
    ),
    *routes(
        "write",
        additions.create_machines,
        additions.create_relation,
        additions.create_units,
        annotations.set_annotations,
        charms.hold_charm,
        writes=True,
    ),
]
