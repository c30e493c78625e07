"""What may be asked about offers."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
