"""The one table of every request that the API takes, and of who may make it."""

from grigri.controller.api.routes import (
    actions,
    agents,
    backups,
    bundles,
    charms,
    clients,
    clouds,
    networks,
    nodes,
    offers,
    payloads,
    resources,
    secrets,
    settings,
    ssh,
    storage,
    users,
)

_PARTS = (
    actions,
    agents,
    backups,
    bundles,
    charms,
    clients,
    clouds,
    networks,
    nodes,
    offers,
    payloads,
    resources,
    secrets,
    settings,
    ssh,
    storage,
    users,
)
ROUTES = [route for part in _PARTS for route in part.ROUTES]
