"""Reaching hosts by SSH: a shell for a client, and the first login to a manual host."""

from dataclasses import replace

from grigri.clouds.protocol import Enterable
from grigri.controller.engine import Call
from grigri.domain.errors import Conflict, GrigriError
from grigri.operations.machines import manual_hosts
from grigri.operations.machines.ssh import launched_machine, shell_of
from grigri.operations.models.models import require_alive
from grigri.operations.route import route
from grigri.store.records.controller import CloudBinding
from grigri.wire.manual_hosts import IntroduceHost
from grigri.wire.ssh import FindShell, Shell, standpoint


@route(access="admin", writes=False)
def find_shell(call: Call, request: FindShell) -> Shell:
    """A way in without SSH is of use only beside the controller, where the kernel guards it."""
    with call.engine.model(call.model) as model:
        machine = launched_machine(model, request.target)
        shell, binding = shell_of(model, machine), model.one(CloudBinding, machine.site)
    beside = request.standpoint and request.standpoint == standpoint()
    if beside and machine.instance_id and not machine.hosted:
        cloud = call.engine.cloud(binding.spec)
        if isinstance(cloud, Enterable):
            return replace(shell, enter=tuple(cloud.enter_command(machine.instance_id)))
    return shell


@route(access="write", writes=True)
def introduce_host(call: Call, request: IntroduceHost) -> None:
    with call.engine.model(call.model) as model:
        require_alive(model)
        binding = manual_hosts.proposed_binding(model, request)
    try:
        call.engine.cloud(binding.spec).instances()
    except GrigriError as error:
        raise Conflict(
            f"the controller cannot log in: {error.cause}",
            cure="it must reach the host directly, and sshd must read ~/.ssh/authorized_keys",
        ) from None
    with call.engine.model(call.model, writes=True) as model:
        model.put(replace(manual_hosts.proposed_binding(model, request), owner=call.user))
