"""What agents may ask, each about its own machine."""

from grigri.controller.handlers import containers as container_boot
from grigri.controller.route import routes
from grigri.operations.agents import hooks, leadership, reports, view
from grigri.operations.machines import containers
from grigri.operations.models import logs
from grigri.operations.relations import membership
from grigri.operations.removal import requests
from grigri.operations.tasks import tasks

ROUTES = [
    *routes("boot", reports.enrol, reports.report_boot, writes=True),
    *routes(
        "agent",
        container_boot.get_container_boot,
        containers.find_discarded,
        hooks.get_goal_state,
        hooks.get_status,
        hooks.read_state,
        membership.read_bags,
        view.watch,
        writes=False,
    ),
    *routes(
        "agent",
        containers.report_container,
        containers.report_power,
        hooks.commit_hook,
        hooks.set_leader_settings,
        hooks.set_status,
        hooks.set_workload_version,
        leadership.hold_leadership,
        logs.send_logs,
        membership.enter_relation,
        membership.leave_relation,
        requests.finish_unit,
        reports.report_machine,
        reports.report_units,
        tasks.finish_task,
        tasks.start_task,
        writes=True,
    ),
]
