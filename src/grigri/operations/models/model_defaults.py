"""The settings that new models start with: the controller's, their cloud's, their region's."""

from typing import Any

from grigri.clouds.settings import default_config
from grigri.domain.cloud_definitions import CloudDefinition
from grigri.domain.errors import NotFound, quoted
from grigri.domain.model_config import current_name
from grigri.operations.controller.cloud_bindings import stored_cloud
from grigri.operations.models.settings import changed_settings, check_new_proxies
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.clouds import StoredCloud
from grigri.store.records.controller import CloudBinding
from grigri.wire.models import Defaults, GetModelDefaults, SetModelDefaults
from grigri.wire.requests import Outcome


@route(access="superuser", writes=False)
def get_model_defaults(scope: ControllerScope, request: GetModelDefaults) -> dict[str, Defaults]:
    controller, clouds = scope.controller, _clouds(scope, request.cloud, request.region)
    own = controller.defaults_of_cloud(clouds[0].name)
    regions = {
        region.name: settings
        for cloud in reversed(clouds)
        for region in ([cloud.region(request.region)] if request.region else cloud.regions)
        if (settings := controller.defaults_of_region(cloud.name, region.name))
    }
    return {
        key: Defaults(
            default_config().get(key),
            own.get(key),
            {name: regions[name][key] for name in sorted(regions) if key in regions[name]},
        )
        for key in sorted(set(default_config()).union(own, *regions.values()))
    }


@route(access="superuser", writes=True)
def set_model_defaults(scope: ControllerScope, request: SetModelDefaults) -> Outcome:
    controller, clouds = scope.controller, _clouds(scope, request.cloud, request.region)
    region = request.region and clouds[0].region(request.region).name
    cloud = request.cloud
    place = f"{cloud}/{region}" if cloud else region
    layers = controller.region_defaults | {"": controller.model_defaults}
    warnings: list[str] = []
    new = changed_settings(layers.get(place, {}), request.values, request.reset, warnings.append)
    reset = tuple(map(current_name, request.reset))
    if not cloud:  # What is set for all clouds holds in each.
        for name in (f"{each.name}/{region}" for each in clouds):
            layers[name] = _without(
                layers.get(name, {}), *map(current_name, request.values), *reset
            )
    else:
        _narrow(layers, region, reset, cloud, _clouds(scope, "", region))
    layers[place] = new
    changed = scope.update(
        controller,
        model_defaults=layers.pop(""),
        region_defaults={name: settings for name, settings in layers.items() if settings},
    )
    for spec in (each.spec(one.name) for each in clouds for one in each.regions):
        check_new_proxies(controller.defaults_in(spec), changed.defaults_in(spec))
    return Outcome(warnings=tuple(warnings))


def _clouds(scope: ControllerScope, cloud: str, region: str) -> list[CloudDefinition]:
    """Those that a request means, the controller's own first."""
    own = scope.one(CloudBinding, scope.controller.site).spec.name
    names = [cloud] if cloud else scope.pluck(StoredCloud, lambda c: c.name)
    named = [stored_cloud(scope, name) for name in names]
    if found := [each for each in named if not region or each.has_region(region)]:
        return sorted(found, key=lambda each: (each.name != own, each.name))
    holder = f"cloud {quoted(cloud)}" if cloud else "this controller"
    regions = sorted({one.name for each in named for one in each.regions})
    raise NotFound(f"{holder} has no region {quoted(region)}", cure=f"use {', '.join(regions)}")


def _narrow(
    layers: dict[str, dict[str, Any]],
    region: str,
    reset: tuple[str, ...],
    cloud: str,
    clouds: list[CloudDefinition],
) -> None:
    """Reset in one cloud what was set for all, and leave it to the others."""
    shared = layers.get(region, {})
    for name in (f"{each.name}/{region}" for each in clouds if each.name != cloud):
        layers[name] = {key: shared[key] for key in reset if key in shared} | layers.get(name, {})
    layers[region] = _without(shared, *reset)


def _without(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}
