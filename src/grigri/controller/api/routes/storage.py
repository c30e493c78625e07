"""What may be asked about storage."""

from grigri.controller.route import routes
from grigri.operations.storage import pools, requests

ROUTES = [
    *routes("read", requests.list_storage, pools.list_pools, writes=False),
    *routes("write", requests.add_storage, requests.attach_storage, writes=True),
    *routes(
        "write",
        requests.remove_storage,
        requests.detach_storage,
        writes=True,
        command_set="remove-object",
    ),
    *routes("write", pools.create_pool, pools.update_pool, pools.remove_pool, writes=True),
    *routes("agent", requests.report_storage, writes=True),
]
