"""What may be asked about offers."""

from grigri.controller.route import routes
from grigri.operations.offers import (
    consuming,
    documents,
    mirroring,
    offering,
    suspending,
    withdrawing,
)

ROUTES = [
    *routes("login", documents.find_offers, writes=False),
    *routes("read", documents.list_offers, writes=False),
    *routes("write", consuming.consume, writes=True),
    *routes("write", withdrawing.remove_saas, writes=True, command_set="remove-object"),
    *routes("write", suspending.suspend_relations, suspending.resume_relations, writes=True),
    *routes("admin", offering.offer, writes=True),
    *routes("admin", withdrawing.remove_offers, writes=True, command_set="remove-object"),
    *routes("agent", mirroring.get_relation_model, writes=False),
]
