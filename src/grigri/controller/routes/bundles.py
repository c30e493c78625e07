"""What may be asked about bundles."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
