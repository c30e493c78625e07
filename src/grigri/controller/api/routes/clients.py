"""What users may ask about models, applications and machines."""

from grigri.controller.handlers import audit
from grigri.controller.route import routes
from grigri.operations.applications import config, deploy, refresh, units
from grigri.operations.controller import controllers
from grigri.operations.machines import launches, machines
from grigri.operations.models import constraints, logs, model_defaults, models
from grigri.operations.relations import relations
from grigri.operations.removal import requests
from grigri.operations.status import details, revisions, settling, status
from grigri.operations.status.entities import snapshot
from grigri.operations.status.why import explaining
from grigri.operations.tasks import tasks

ROUTES = [
    *routes(
        "login",
        controllers.show_controller,
        models.list_models,
        writes=False,
    ),
    *routes("login", models.add_model, writes=True),
    *routes("superuser", model_defaults.get_model_defaults, writes=False),
    *routes("superuser", model_defaults.set_model_defaults, writes=True),
    *routes("superuser", controllers.destroy_controller, writes=True, command_set="destroy-model"),
    # It sees, and can release, instances that belong to no model.
    *routes("superuser", audit.audit, writes=True, command_set=None),
    *routes(
        "read",
        config.get_config,
        constraints.get_constraints,
        details.show_application,
        details.show_status_log,
        details.show_unit,
        deploy.choose_runtime,
        logs.read_log,
        models.get_model_config,
        models.show_model,
        revisions.await_change,
        settling.await_settled,
        snapshot.read_entities,
        status.status,
        explaining.explain,
        tasks.await_operation,
        writes=False,
    ),
    *routes(
        "write",
        config.set_config,
        constraints.set_constraints,
        deploy.deploy,
        launches.retry_provisioning,
        machines.add_machines,
        models.set_model_config,
        refresh.refresh,
        relations.integrate,
        units.add_units,
        units.resolve,
        writes=True,
    ),
    *routes(
        "write",
        requests.remove_applications,
        requests.remove_machines,
        requests.remove_relation,
        requests.remove_units,
        writes=True,
        command_set="remove-object",
    ),
    *routes("admin", tasks.exec_command, writes=True),
    *routes("admin", controllers.destroy_model, writes=True, command_set="destroy-model"),
]
