"""What users may ask about SSH keys, manual hosts and shells."""

from grigri.controller.routes.route import Route

ROUTES: list[Route] = []
