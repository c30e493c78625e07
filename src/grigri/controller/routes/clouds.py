"""What users may ask about clouds and credentials."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
