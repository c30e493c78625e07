"""Keeps the model's SSH keys in the ubuntu user's authorized_keys."""

from grigri.agent.services import Services


def follow_keys(services: Services) -> None:
    del services
