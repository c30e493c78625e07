"""Changing an application's base, which is that of its new machines."""

from grigri.domain.bases import Base, parse_base
from grigri.domain.errors import Conflict, failing_to, quoted
from grigri.domain.runtime import BaseRequest, check_charm_can_run
from grigri.operations.applications.deploy import runtime_of_new_units
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.store.records.applications import Application
from grigri.store.records.relations import Side
from grigri.wire.applications import SetBase
from grigri.wire.requests import Outcome


@route(access="write", writes=True)
def set_base(model: ModelScope, request: SetBase) -> Outcome:
    application = model.application(request.application)
    with failing_to(f"set the base of {quoted(application.name)}"):
        if model.meta(application).subordinate:
            raise Conflict("it is a subordinate", cure="set the base of its principal")
        change_base(model, application, parse_base(request.base), force=request.force)
    return model.outcome()


def change_base(model: ModelScope, application: Application, base: Base, *, force: bool) -> None:
    """Its subordinates follow, as they will run on the same machines."""
    for each in (application, *_subordinates(model, application)):
        meta = model.meta(each)
        wish = BaseRequest(meta.bases, asked=base, python=meta.python, force=force)
        with failing_to(f"run {quoted(each.name)} on {base}"):
            runtime = runtime_of_new_units(model, each, wish)
            check_charm_can_run(meta, runtime, force=force)
        model.update(each, base=runtime.base, asked_base=base)


def _subordinates(model: ModelScope, application: Application) -> list[Application]:
    sides = model.find(Side, application=application.name)
    names = sorted({side.remote for side in sides if side.endpoint.scope == "container"})
    related = (model.application(name) for name in names if name != application.name)
    return [each for each in related if model.meta(each).subordinate]
