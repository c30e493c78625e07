"""What may be asked about actions."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
