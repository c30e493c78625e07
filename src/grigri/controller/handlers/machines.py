"""Access to a machine: how a client gets a shell on it, and the scripts that boot it."""

import os
from dataclasses import replace

from grigri.clouds.boot.cloud_config import cloud_config
from grigri.clouds.boot.script import boot_script
from grigri.clouds.local.sshd import start_sshd
from grigri.clouds.manual import scripts
from grigri.clouds.protocol import Enterable
from grigri.controller.engine import Call
from grigri.controller.workers.launch_specs import boot_of
from grigri.domain.errors import Conflict, Denied, GrigriError, Unsupported
from grigri.domain.names import machine_tag
from grigri.operations.machines import manual_hosts
from grigri.operations.machines.manual_machines import machine_to_set_up
from grigri.operations.machines.ssh import launched_machine, shell_of
from grigri.operations.machines.ssh_keys import keys_of
from grigri.operations.models.models import require_alive
from grigri.operations.route import route
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.wire.containers import GetContainerBoot
from grigri.wire.manual_hosts import GetProvisioningScript, IntroduceHost
from grigri.wire.ssh import FindShell, PrepareSsh, Shell, host_identity


@route(access="admin", writes=False)
def find_shell(call: Call, request: FindShell) -> Shell:
    """A way in without SSH is of use only beside the controller, where the kernel guards it."""
    with call.engine.model(call.model) as model:
        machine = launched_machine(model, request.target)
        shell, binding = shell_of(model, machine), model.one(CloudBinding, machine.site)
    beside = request.standpoint and request.standpoint == host_identity()
    if beside and machine.instance_id and not machine.hosted:
        cloud = call.engine.cloud(binding.spec)
        if isinstance(cloud, Enterable):
            return replace(shell, enter=tuple(cloud.enter_command(machine.instance_id)))
    return shell


@route(access="admin", writes=False)
def prepare_ssh(call: Call, request: PrepareSsh) -> Shell:
    shell = find_shell(call, FindShell(request.target, host_identity()))
    if not shell.enter:
        return shell
    with call.engine.model(call.model) as model:
        has_keys = bool(keys_of(model))
    try:
        _check_usable(request, has_keys=has_keys)
    except Unsupported:
        if not shell.host_keys:  # With an sshd of their own, users may have their own way in.
            raise
        return replace(shell, enter=())
    return replace(shell, enter=(), host_keys=start_sshd(shell.enter))


def _check_usable(request: PrepareSsh, *, has_keys: bool) -> None:
    if request.remote or os.geteuid():
        raise Unsupported(
            "SSH reaches a local machine only from the host of a controller that runs as root",
            cure="use 'juju exec', or 'grigri ssh' on that host",
        )
    if not has_keys:
        raise Unsupported(
            "the model has no SSH key",
            cure="run 'juju add-ssh-key \"$(cat $JUJU_DATA/ssh/juju_id_rsa.pub)\"'",
        )


@route(access="write", writes=False)
def get_provisioning_script(call: Call, request: GetProvisioningScript) -> str:
    with call.engine.model(call.model) as model:
        machine = machine_to_set_up(model, request.machine, request.nonce)
    boot = boot_of(call.engine, call.model, machine)
    if not request.update_packages:
        boot = boot.without_updates()
    return scripts.provisioning(machine.token or "", machine_tag(machine.id), boot_script(boot))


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


@route(access="agent", writes=False)
def get_container_boot(call: Call, request: GetContainerBoot) -> str:
    with call.engine.model(call.model) as model:
        found = model.find(Machine, id=request.machine, parent=call.machine, errand="launch")
    if not found:
        raise Denied(f"machine {call.machine} has not been asked to launch that container")
    boot = boot_of(call.engine, call.model, found[0])
    return cloud_config(replace(boot, addresses=request.relays or boot.addresses))
