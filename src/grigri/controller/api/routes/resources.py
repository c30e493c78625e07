"""What may be asked about resources."""

from grigri.controller.route import routes
from grigri.operations.applications import resources

ROUTES = [
    *routes("read", resources.list_resources, resources.get_charm_source, writes=False),
    *routes("write", resources.attach_resources, writes=True),
    *routes("agent", resources.find_resource, writes=False),
]
