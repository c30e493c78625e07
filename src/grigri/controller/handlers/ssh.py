"""Tells a client how to get a shell on a machine."""

from dataclasses import replace

from grigri.clouds.protocol import Enterable
from grigri.controller.engine import Call
from grigri.operations.machines.ssh import launched_machine, shell_of
from grigri.store.records.controller import Site
from grigri.wire.ssh import FindShell, Shell, standpoint


def find_shell(call: Call, request: FindShell) -> Shell:
    """A way in without SSH is of use only beside the controller, where the kernel guards it."""
    with call.engine.model(call.model) as model:
        machine = launched_machine(model, request.target)
        shell, site = shell_of(model, machine), model.one(Site, machine.site)
    beside = request.standpoint and request.standpoint == standpoint()
    if beside and machine.instance_id and not machine.hosted:
        cloud = call.engine.cloud(site.spec)
        if isinstance(cloud, Enterable):
            return replace(shell, enter=tuple(cloud.enter_command(machine.instance_id)))
    return shell
