"""Hosts this machine's containers."""

from grigri.agent.services import Services


def host_containers(services: Services) -> None:
    del services
