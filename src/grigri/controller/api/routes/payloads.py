"""What may be asked about payloads."""

from grigri.controller.route import routes
from grigri.operations.applications import payloads

ROUTES = [
    *routes("read", payloads.list_payloads, writes=False),
    *routes(
        "agent",
        payloads.register_payload,
        payloads.set_payload_status,
        payloads.unregister_payload,
        writes=True,
    ),
]
