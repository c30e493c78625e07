"""What may be asked about offers."""

from grigri.controller.routes.route import routes
from grigri.operations.offers import consuming, documents, mirroring, offering, withdrawing

ROUTES = [
    *routes("superuser", documents.find_offers, writes=False),
    *routes("read", documents.list_offers, writes=False),
    *routes("write", consuming.consume, withdrawing.remove_saas, writes=True),
    *routes("admin", offering.offer, withdrawing.remove_offers, writes=True),
    *routes("agent", mirroring.get_relation_model, writes=False),
]
