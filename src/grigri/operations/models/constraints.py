"""The constraints of a model and of its applications. They apply to machines added later."""

from dataclasses import replace

from grigri.clouds.settings import cloud_settings
from grigri.domain.cloud import MachineWish
from grigri.domain.constraints import Constraints, parse_constraints
from grigri.domain.errors import failing_to
from grigri.operations.machines.bases import default_base
from grigri.operations.route import route
from grigri.operations.scope import ModelScope
from grigri.wire.machines import GetConstraints, SetConstraints
from grigri.wire.requests import Outcome


@route(access="read", writes=False)
def get_constraints(model: ModelScope, request: GetConstraints) -> Constraints:
    owner = model.record if request.application is None else model.application(request.application)
    return owner.constraints


@route(access="write", writes=True)
def set_constraints(model: ModelScope, request: SetConstraints) -> Outcome:
    with failing_to("set constraints"):
        constraints = parse_constraints(request.constraints)
        if request.application is None:
            wish = MachineWish(model.cloud.runtime(default_base(model)).base, constraints)
            model.change_model(constraints=constraints)
        else:
            application = model.application(request.application)
            wish = MachineWish(application.base, constraints.over(model.record.constraints))
            model.update(application, constraints=constraints)
        if model.cloud_binding.spec.type != "manual":  # Its hosts judge them when they are added.
            wish = replace(wish, settings=cloud_settings(model.config))
            for warning in model.cloud.check(wish):
                model.warn(warning)
    return model.outcome()
