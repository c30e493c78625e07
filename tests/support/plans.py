"""Asking a simulated controller for a plan, as the API would."""

import pytest

from grigri.controller.api.dry_runs import plan
from grigri.controller.api.routes import DRY_RUN_ROUTES
from grigri.controller.auth.authentication import OWNER

PLANNED = {route.request: route for route in DRY_RUN_ROUTES}


def ask_for_plan(world, request, caller=OWNER, model="default"):
    return plan(world.engine, PLANNED[type(request)], caller, model, request)


def planned(world, request, caller=OWNER, model="default"):
    """The plan, having checked that asking for it changed no row and announced nothing."""
    before, announced = world.dump(), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(world.database.feed, "publish", announced.append)
        try:
            return ask_for_plan(world, request, caller, model)
        finally:
            assert world.dump() == before
            assert not announced
