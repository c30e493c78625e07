"""Choosing the site, a cloud's region under a credential, that a new model or machine is on."""

from grigri.domain.errors import NotFound, quoted
from grigri.operations.scope import ControllerScope
from grigri.store.records.controller import Site
from grigri.wire.models import AddModel


def site_for_model(scope: ControllerScope, request: AddModel) -> Site:
    site = scope.one(Site, scope.controller.site)
    cloud, region = site.spec.name, site.spec.region
    if request.cloud not in ("", cloud, region, f"{cloud}/{region}"):
        raise NotFound(
            f"this controller has no cloud or region {quoted(request.cloud)}",
            cure=f"leave it out to use {cloud}/{region}",
        )
    return site
