"""The routing table: every `@route` in `grigri.operations` and `grigri.controller.handlers`."""

from importlib import import_module
from pkgutil import walk_packages

from grigri import operations
from grigri.controller import handlers
from grigri.operations.route import Route, declared


def _discover() -> list[Route]:
    for package in (operations, handlers):
        for module in walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    return list(declared.values())


ROUTES = sorted(_discover(), key=lambda route: route.request.__name__)
DRY_RUN_ROUTES = [route for route in ROUTES if route.has_dry_run]
