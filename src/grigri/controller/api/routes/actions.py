"""What may be asked about actions."""

from grigri.controller.route import routes
from grigri.operations.tasks import actions, task_history

ROUTES = [
    *routes(
        "read",
        actions.list_actions,
        task_history.list_operations,
        task_history.show_task,
        writes=False,
    ),
    *routes("write", actions.run_action, task_history.cancel_tasks, writes=True),
    *routes("admin", actions.find_debug_target, writes=False),
    *routes("agent", task_history.log_task, writes=True),
]
