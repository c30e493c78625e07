"""Introducing the hosts that `ssh:` placements name to the controller."""

from collections.abc import Sequence

from grigri.cli.command import Arguments
from grigri.client import Client


def introduce_hosts(client: Client, placements: Sequence[str], args: Arguments) -> None:
    del client, placements, args
