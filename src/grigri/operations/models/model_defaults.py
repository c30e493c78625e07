"""The settings that new models start with: the controller's, and then their region's."""

from typing import Any

from grigri.clouds.settings import default_config
from grigri.domain.errors import NotFound, quoted
from grigri.operations.models.settings import check_resets, checked_settings
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import CloudBinding
from grigri.wire.models import Defaults, GetModelDefaults, SetModelDefaults
from grigri.wire.requests import Outcome


@route(access="superuser", writes=False)
def get_model_defaults(scope: ControllerScope, _request: GetModelDefaults) -> dict[str, Defaults]:
    own, regions = scope.controller.model_defaults, sorted(scope.controller.region_defaults.items())
    return {
        key: Defaults(value, own.get(key), {name: its[key] for name, its in regions if key in its})
        for key, value in sorted(default_config().items())
    }


@route(access="superuser", writes=True)
def set_model_defaults(scope: ControllerScope, request: SetModelDefaults) -> Outcome:
    controller = scope.controller
    warnings: list[str] = []
    values = checked_settings(request.values, warnings.append)
    check_resets(request.reset, values)

    def changed(settings: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if key not in request.reset} | values

    if not request.region:
        scope.update(controller, model_defaults=changed(controller.model_defaults))
        return Outcome(warnings=tuple(warnings))
    regions = {spec.region for spec in scope.pluck(CloudBinding, lambda c: c.spec) if spec.region}
    if request.region not in regions:
        raise NotFound(
            f"this controller has no region {quoted(request.region)}",
            cure=f"use {', '.join(sorted(regions))}",
        )
    settings = changed(controller.region_defaults.get(request.region, {}))
    scope.update(
        controller, region_defaults=controller.region_defaults | {request.region: settings}
    )
    return Outcome(warnings=tuple(warnings))
