"""Changing the controller's settings, and carrying a change to the models that it concerns."""

from grigri.domain.controller_config import DEFAULTS, agent_limits, parse_controller_config
from grigri.operations.controller_settings import controller_config
from grigri.operations.models.logs import trim_log
from grigri.operations.route import route
from grigri.operations.scope import ControllerScope
from grigri.store.records.machines import Machine
from grigri.store.records.models import Model
from grigri.store.records.running import ControllerSetting
from grigri.wire.models import SetControllerConfig
from grigri.wire.requests import Outcome


@route(access="superuser", writes=True)
def set_controller_config(scope: ControllerScope, request: SetControllerConfig) -> Outcome:
    warnings: list[str] = []
    given = dict.fromkeys(request.reset) | request.values
    values = parse_controller_config(given, warnings.append)
    scope.update(scope.controller, name=scope.controller.name)  # Its row's lock orders changes.
    before = controller_config(scope)
    for name, value in values.items():
        scope.delete_where(ControllerSetting, name=name)
        if value != DEFAULTS[name]:
            scope.insert(ControllerSetting(name, value))
    after = before | values
    for uuid in sorted(scope.pluck(Model, lambda m: m.uuid)):
        model = scope.model(uuid)
        trim_log(model, after)
        if agent_limits(after) != agent_limits(before):
            for machine in model.pluck(Machine, lambda m: m.id):
                model.wake_machine(machine)
    return Outcome(warnings=tuple(warnings))
