"""What users may ask about the local cloud's images."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
