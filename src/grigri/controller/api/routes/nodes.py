"""What may be asked about the controller's nodes."""

from grigri.controller.handlers import endpoints
from grigri.controller.route import routes
from grigri.controller.workers import addresses
from grigri.operations.controller import node_machines, nodes

ROUTES = [
    *routes("login", nodes.list_nodes, endpoints.show_endpoints, writes=False),
    *routes("superuser", nodes.enable_ha, writes=True),
    *routes("superuser", node_machines.list_node_machines, writes=False),
    *routes("agent", addresses.get_controller_addresses, writes=False),
]
