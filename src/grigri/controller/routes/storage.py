"""What may be asked about storage."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
