"""Bootstrap, on the controller's side: fills an empty store with its first user and models."""

import secrets
from uuid import uuid4

from grigri.controller.daemon.certificates import new_authority
from grigri.controller.engine import Engine
from grigri.controller.workers.instance_poller import poll_soon
from grigri.controller.workers.launch_specs import first_machine_script
from grigri.domain.access import ADMIN
from grigri.domain.cloud_definitions import CloudDefinition, Region, credential_of
from grigri.domain.passwords import hash_token
from grigri.hosting.subcommands import BootstrapMachine, BootstrapParams, Registration
from grigri.operations.change_history.recording import recording
from grigri.operations.controller.cloud_bindings import binding_name
from grigri.operations.controller.controller_config import set_controller_config
from grigri.operations.controller.controllers import adopt_machine
from grigri.operations.controller.nodes import reserve_first_number
from grigri.operations.models.constraints import set_constraints
from grigri.operations.models.models import CONTROLLER_MODEL, add_model_as
from grigri.operations.models.settings import checked_settings
from grigri.operations.scope import Context, ModelScope
from grigri.store.records.clouds import StoredCloud, StoredCredential
from grigri.store.records.controller import CloudBinding, Controller, User
from grigri.store.session import Session
from grigri.wire.machines import SetConstraints
from grigri.wire.models import AddModel, SetControllerConfig


def bootstrap_controller(engine: Engine, uuid: str, params: BootstrapParams) -> Registration:
    defaults = checked_settings(params.model_defaults, lambda _: None)
    ca_cert, ca_key = new_authority(uuid)
    password, cloud, own = secrets.token_hex(16), params.cloud, params.machine
    with engine.controller(writes=True) as scope:
        definition = params.definition or CloudDefinition(
            cloud.name, cloud.type, (Region(cloud.region),)
        )
        scope.insert(StoredCloud(cloud.name, definition))
        if credential := credential_of(cloud):
            scope.insert(StoredCredential(cloud.name, credential.name, credential))
        binding = scope.insert(CloudBinding(binding_name(cloud), cloud))
        boot_key = secrets.token_bytes(32)
        scope.insert(
            Controller(uuid, params.name, binding.name, ca_cert, ca_key, boot_key, defaults)
        )
        scope.insert(User(ADMIN, hash_token(password), "superuser", ADMIN, scope.now))
        set_controller_config(scope, SetControllerConfig(params.controller_config))
        models = {}
        for name in filter(None, (CONTROLLER_MODEL, params.model)):
            models[name] = own.model_uuid if own and name == CONTROLLER_MODEL else str(uuid4())
            with recording(scope, AddModel.route()):
                add_model_as(scope, AddModel(name, config=params.config), models[name])
        if params.database and not own:
            reserve_first_number(scope.model(models[CONTROLLER_MODEL]))

    def constrain(session: Session, context: Context) -> None:
        request = SetConstraints(params.constraints, None)
        for uuid in models.values():
            with recording(model := ModelScope(session, uuid, context), request.route()):
                set_constraints(model, request)

    if params.constraints:
        engine.run(constrain, user=ADMIN, writes=True)
    script = _adopt(engine, own) if own else ""
    return Registration(uuid, list(engine.addresses), ca_cert, ADMIN, password, models, script)


def _adopt(engine: Engine, own: BootstrapMachine) -> str:
    """Returns the script that gives the machine its agent."""
    with engine.model(own.model_uuid, writes=True) as model:
        machine = adopt_machine(model, own)
    poll_soon(engine, machine.site)
    return first_machine_script(engine, own.model_uuid, machine)
