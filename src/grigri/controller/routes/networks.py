"""What may be asked about networks."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
