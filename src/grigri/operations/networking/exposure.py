"""`expose` and `unexpose`: who may reach an application's open ports."""

from collections.abc import Iterator

from grigri.domain.errors import NotFound, failing_to, quoted
from grigri.domain.network import Exposure
from grigri.domain.spaces import parse_cidrs
from grigri.operations.dry_run.formatters import formatter
from grigri.operations.networking.firewalls import exposure_changed, manages_firewalls
from grigri.operations.networking.spaces import check_endpoint, check_space
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.wire.networks import Expose, ExposeEach, Unexpose
from grigri.wire.requests import Outcome

_EVERYWHERE = ("0.0.0.0/0", "::/0")


@route(access="write", writes=True)
def expose(model: ModelScope, request: Expose) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"expose {quoted(application.name)}"):
        for endpoint in request.endpoints:
            check_endpoint(model, application, endpoint)
        spaces = tuple(sorted({check_space(model, name) for name in request.spaces}))
        exposure = Exposure(parse_cidrs(request.cidrs) or (() if spaces else _EVERYWHERE), spaces)
    changed = dict.fromkeys(request.endpoints or ("",), exposure)
    model.update(application, exposed=application.exposed | changed)
    if not manages_firewalls(model.config):
        model.warn("no port is opened, as the model's firewall-mode is none")
    exposure_changed(model, application.name)
    return model.outcome()


@route(access="write", writes=True)
def expose_each(model: ModelScope, request: ExposeEach) -> Outcome:
    for exposure in request.exposures:
        expose(model, exposure)
    return model.outcome()


@route(access="write", writes=True)
def unexpose(model: ModelScope, request: Unexpose) -> Outcome:
    application = model.application(request.application)
    for endpoint in request.endpoints:
        if endpoint not in application.exposed:
            raise NotFound(
                f"endpoint {quoted(endpoint)} is not exposed",
                cure="leave out --endpoints to unexpose the whole application",
            )
    gone = request.endpoints or application.exposed
    kept = {name: each for name, each in application.exposed.items() if name not in gone}
    model.update(application, exposed=kept)
    exposure_changed(model, application.name)
    return model.outcome()


@formatter(Application, "exposed")
def format_exposure(_model: ModelScope, old: Application | None, new: Application) -> Iterator[str]:
    before = old.exposed if old else {}
    for endpoint in sorted({*before, *new.exposed}):
        subject = f"{new.name}:{endpoint}" if endpoint else new.name
        if (to := new.exposed.get(endpoint)) is None:
            yield f"unexpose {subject}"
        elif to != before.get(endpoint):
            yield f"expose {subject} to {', '.join((*to.cidrs, *to.spaces))}"
