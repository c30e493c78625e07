"""What may be asked about secrets."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
