"""What may be asked about bundles."""

from grigri.controller.route import routes
from grigri.operations.bundles import deploying, describing

ROUTES = [
    *routes("read", describing.export_bundle, describing.diff_bundle, writes=False),
    # A bundle can make offers, and those are for a model's admin to make.
    *routes("admin", deploying.deploy_bundle, writes=True),
]
