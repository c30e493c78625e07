"""Every request that the API takes: its operation, and the least access that may call it.

An operation's second parameter names its request, whose class gives the path and the scope.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints

from grigri.operations import (
    config,
    controllers,
    deploy,
    hooks,
    launches,
    leadership,
    logs,
    machines,
    membership,
    models,
    relations,
    removal,
    reports,
    settling,
    status,
    tasks,
    units,
    view,
)
from grigri.wire.requests import Request

# A user's level on the controller or in the model; or an agent, before or after it has enrolled.
Access = Literal["login", "superuser", "read", "write", "admin", "boot", "agent"]

Operation = Callable[[Any, Any], object]


@dataclass(frozen=True)
class Route:
    request: type[Request[Any]]
    operation: Operation
    access: Access
    writes: bool


def _routes(access: Access, *operations: Operation, writes: bool) -> list[Route]:
    return [
        Route(list(get_type_hints(operation).values())[1], operation, access, writes)
        for operation in operations
    ]


ROUTES = [
    *_routes("login", controllers.show_controller, models.list_models, writes=False),
    *_routes("superuser", controllers.destroy_controller, models.add_model, writes=True),
    *_routes(
        "read",
        config.get_config,
        deploy.choose_runtime,
        logs.read_log,
        models.get_model_config,
        models.show_model,
        settling.await_settled,
        status.status,
        tasks.await_operation,
        writes=False,
    ),
    *_routes(
        "write",
        config.set_config,
        deploy.deploy,
        launches.retry_provisioning,
        machines.add_machines,
        models.set_model_config,
        relations.integrate,
        removal.remove_applications,
        removal.remove_machines,
        removal.remove_relation,
        removal.remove_units,
        units.add_units,
        units.resolve,
        writes=True,
    ),
    *_routes("admin", controllers.destroy_model, tasks.exec_command, writes=True),
    *_routes("boot", reports.enrol, reports.report_boot, writes=True),
    *_routes(
        "agent",
        hooks.get_goal_state,
        hooks.get_status,
        hooks.read_state,
        membership.read_bags,
        view.watch,
        writes=False,
    ),
    *_routes(
        "agent",
        hooks.commit_hook,
        hooks.set_leader_settings,
        hooks.set_status,
        hooks.set_workload_version,
        leadership.hold_leadership,
        logs.send_logs,
        membership.enter_relation,
        membership.leave_relation,
        removal.finish_unit,
        reports.report_machine,
        reports.report_units,
        tasks.finish_task,
        tasks.start_task,
        writes=True,
    ),
]
