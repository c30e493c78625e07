"""Hosts this machine's containers. Until it has one, nothing more is imported or run."""

from grigri.agent.services import Services


def host_containers(services: Services) -> None:
    layout = services.layout
    if not any(layout.containers.glob("*")) and not any(layout.guests.glob("*")):
        services.wait(lambda: services.view.machine.containers)

    from grigri.agent.containers.operations import ContainerProvisioner

    ContainerProvisioner(services).run()
