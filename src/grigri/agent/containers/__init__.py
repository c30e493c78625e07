"""LXD and KVM containers on this machine. Nothing more is imported until it has one."""

from grigri.agent.services import Services


def host_containers(services: Services) -> None:
    layout = services.layout
    if not any(layout.containers.glob("*")) and not any(layout.guests.glob("*")):
        services.wait(lambda: services.view.machine.containers)

    from grigri.agent.containers.provisioner import ContainerProvisioner

    ContainerProvisioner(services).run()
