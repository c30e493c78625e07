"""What may be asked about resources."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
