"""Launch specs: what a provider is told about a machine, and where that finds the controller."""

from dataclasses import replace

from grigri.clouds.boot.cloud_config import cloud_config
from grigri.clouds.boot.script import Boot, boot_script
from grigri.clouds.protocol import LaunchSpec, PermanentFailure
from grigri.clouds.settings import cloud_settings
from grigri.controller.data_directory import needs_network
from grigri.controller.engine import Engine
from grigri.domain.cloud import MachineWish
from grigri.domain.names import machine_hostname
from grigri.domain.passwords import boot_password
from grigri.domain.ssh_keys import parse_authorized_keys
from grigri.operations.machines.profiles import profile_of
from grigri.operations.machines.ssh_keys import machine_config
from grigri.operations.models.settings import read_userdata
from grigri.operations.networking.firewalls import ingress_of
from grigri.operations.scope import ModelScope
from grigri.store.records.controller import CloudBinding
from grigri.store.records.machines import Machine
from grigri.store.records.nodes import Node


def boot_of(engine: Engine, uuid: str, machine: Machine) -> Boot:
    assert machine.token
    with engine.model(uuid) as model:
        controller, binding = model.controller, model.one(CloudBinding, machine.site)
        config = machine_config(model)
    return Boot(
        model_uuid=uuid,
        machine=machine.id,
        addresses=addresses_for(engine, binding),
        ca_cert=controller.ca_cert,
        password=boot_password(controller.boot_key, machine.token),
        hostname=machine_hostname(uuid, machine.id),
        authorized_keys=tuple(parse_authorized_keys(config["authorized-keys"])),
        userdata=read_userdata(config["cloudinit-userdata"]),
        config=config,
        software=engine.agent_software,
    )


def first_machine_script(engine: Engine, uuid: str, machine: Machine) -> str:
    """For a controller's machine, where cloud-init has done the part in `controller_config`."""
    boot = boot_of(engine, uuid, machine).without_updates()
    return boot_script(replace(boot, userdata=replace(boot.userdata, others={})))


def wish_of(model: ModelScope, machine: Machine) -> MachineWish:
    hosts_guests = any(
        "/kvm/" in name for name in model.pluck(Machine, lambda m: m.id, parent=machine.id)
    )
    return MachineWish(
        machine.base,
        machine.constraints,
        machine.directive,
        container="kvm" if hosts_guests else None,
        settings=cloud_settings(model.config),
    )


def launch_spec(engine: Engine, uuid: str, machine: Machine, host: Machine | None) -> LaunchSpec:
    boot = boot_of(engine, uuid, machine)
    assert machine.token
    with engine.model(uuid) as model:
        profile, ingress = profile_of(model, machine.id), ingress_of(model, machine.id)
        wish = wish_of(model, machine)
    return LaunchSpec(
        token=machine.token,
        model_uuid=uuid,
        machine=machine.id,
        hostname=boot.hostname,
        base=machine.base,
        constraints=machine.constraints,
        boot_script=boot_script(boot),
        user_data=cloud_config(boot),
        directive=machine.directive,
        host=host.instance_id if host else None,
        profile=profile,
        zone=machine.zone,
        ingress=ingress,
        settings=wish.settings,
        container=wish.container,
        self_contained=boot.is_self_contained,
        boot=boot,
    )


def addresses_for(engine: Engine, binding: CloudBinding) -> tuple[str, ...]:
    """This node's come first, as it is known to be up."""
    with engine.controller() as scope:
        others = [
            each for addresses in scope.pluck(Node, lambda n: n.addresses) for each in addresses
        ]
    public = list(dict.fromkeys([*engine.addresses, *others]))
    if not (engine.only_host and needs_network(binding.spec)):
        return tuple(engine.cloud(binding.spec).controller_addresses(public))
    if not engine.is_public():
        raise PermanentFailure(
            f"the controller listens only on {engine.only_host}, which the machine cannot reach",
            cure="run 'grigri controller-config --reset api-address'",
        )
    return tuple(public)  # The cloud would add others of this host's, where nothing listens.
